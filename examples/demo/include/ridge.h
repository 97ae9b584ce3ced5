// Kernel ridge regression with a Gaussian kernel. OpenMP fills the kernel matrix, and MKL solves it.
// Matrices are row-major, with one sample per row.
#pragma once

#if !defined(_WIN32)
#define RIDGE_API __attribute__((visibility("default")))
#elif defined(ridge_EXPORTS)
#define RIDGE_API __declspec(dllexport)
#else
#define RIDGE_API __declspec(dllimport)
#endif

extern "C" {

// Fills the rows x columns matrix k with exp(-gamma * |a_i - b_j|^2). Returns the number of threads used.
RIDGE_API int ridge_kernel(const double* a, int rows, const double* b, int columns, int features, double gamma,
                           int threads, double* k);

// Solves (K + lambda I) weights = y. Returns 0, or another number if the input is bad or K is singular.
RIDGE_API int ridge_fit(const double* x, const double* y, int samples, int features, double gamma, double lambda,
                        double* weights);

RIDGE_API void ridge_predict(const double* x, const double* weights, int samples, int features, double gamma,
                             const double* queries, int count, double* answers);
}
