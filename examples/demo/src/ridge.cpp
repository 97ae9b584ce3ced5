#include "ridge.h"

#include <mkl_cblas.h>
#include <mkl_lapacke.h>
#include <mkl_service.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

namespace {

// MKL would load Intel's OpenMP beside the compiler's, and two runtimes in one process give wrong numbers.
void keep_mkl_sequential() {
  static const int layer = mkl_set_threading_layer(MKL_THREADING_SEQUENTIAL);
  (void)layer;
}

}  // namespace

int ridge_kernel(const double* a, int rows, const double* b, int columns, int features, double gamma, int threads,
                 double* k) {
  int used = 1;
#pragma omp parallel num_threads(threads > 0 ? threads : omp_get_max_threads())
  {
#pragma omp single
    used = omp_get_num_threads();
#pragma omp for
    for (int i = 0; i < rows; ++i) {
      for (int j = 0; j < columns; ++j) {
        double distance = 0;
        for (int f = 0; f < features; ++f) {
          const double step = a[std::size_t(i) * features + f] - b[std::size_t(j) * features + f];
          distance += step * step;
        }
        k[std::size_t(i) * columns + j] = std::exp(-gamma * distance);
      }
    }
  }
  return used;
}

int ridge_fit(const double* x, const double* y, int samples, int features, double gamma, double lambda,
              double* weights) {
  if (samples < 1 || features < 1 || gamma <= 0 || lambda < 0) return -1;
  keep_mkl_sequential();
  std::vector<double> k(std::size_t(samples) * samples);
  ridge_kernel(x, samples, x, samples, features, gamma, 0, k.data());
  for (int i = 0; i < samples; ++i) k[std::size_t(i) * samples + i] += lambda;
  std::copy_n(y, samples, weights);
  return LAPACKE_dposv(LAPACK_ROW_MAJOR, 'L', samples, 1, k.data(), samples, weights, 1);
}

void ridge_predict(const double* x, const double* weights, int samples, int features, double gamma,
                   const double* queries, int count, double* answers) {
  keep_mkl_sequential();
  std::vector<double> k(std::size_t(count) * samples);
  ridge_kernel(queries, count, x, samples, features, gamma, 0, k.data());
  cblas_dgemv(CblasRowMajor, CblasNoTrans, count, samples, 1, k.data(), samples, weights, 1, 0, answers, 1);
}
