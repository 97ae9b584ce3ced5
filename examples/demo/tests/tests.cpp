#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "ridge.h"

namespace {

int failures = 0;

#define CHECK(condition) \
  (void)((condition) || (std::printf("%s:%d: failed: %s\n", __FILE__, __LINE__, #condition), ++failures))

std::vector<double> grid(int count, double first, double step) {
  std::vector<double> points(count);
  for (int i = 0; i < count; ++i) points[i] = first + i * step;
  return points;
}

void kernel_values() {
  const double points[] = {0, 0, 3, 4};
  double k[4];
  ridge_kernel(points, 2, points, 2, 2, 0.04, 1, k);
  CHECK(k[0] == 1 && k[3] == 1);
  CHECK(std::abs(k[1] - 0.36787944117144233) < 1e-15 && k[1] == k[2]);
}

void threads_agree() {
  const auto x = grid(300, 0, 0.01);
  std::vector<double> one(300 * 300), four(300 * 300);
  CHECK(ridge_kernel(x.data(), 300, x.data(), 300, 1, 2, 1, one.data()) == 1);
  CHECK(ridge_kernel(x.data(), 300, x.data(), 300, 1, 2, 4, four.data()) == 4);
  // Not ==: with some MinGW runtimes, the last bit of exp() depends on the thread.
  CHECK(std::equal(one.begin(), one.end(), four.begin(), [](double a, double b) { return std::abs(a - b) < 1e-15; }));
}

void interpolates() {
  const double x[] = {0, 1, 2, 3}, y[] = {2, -1, 4, 0.5};
  double weights[4], answers[4];
  CHECK(ridge_fit(x, y, 4, 1, 1, 0, weights) == 0);
  ridge_predict(x, weights, 4, 1, 1, x, 4, answers);
  for (int i = 0; i < 4; ++i) CHECK(std::abs(answers[i] - y[i]) < 1e-12);
}

void learns_sine() {
  const auto x = grid(200, 0, 0.03), queries = grid(50, 0.415, 0.1);
  std::vector<double> y, weights(200), answers(50);
  for (double point : x) y.push_back(std::sin(point));
  CHECK(ridge_fit(x.data(), y.data(), 200, 1, 1, 1e-8, weights.data()) == 0);
  ridge_predict(x.data(), weights.data(), 200, 1, 1, queries.data(), 50, answers.data());
  for (int i = 0; i < 50; ++i) CHECK(std::abs(answers[i] - std::sin(queries[i])) < 1e-4);
}

void rejects_bad_input() {
  const double twice[] = {1, 1}, y[] = {0, 1};
  double weights[2];
  CHECK(ridge_fit(twice, y, 2, 1, 1, 0, weights) > 0);
  CHECK(ridge_fit(twice, y, 2, 1, -1, 0, weights) < 0);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> tests = {{"kernel-values", kernel_values},
                                                   {"threads-agree", threads_agree},
                                                   {"interpolates", interpolates},
                                                   {"learns-sine", learns_sine},
                                                   {"rejects-bad-input", rejects_bad_input}};
  int ran = 0;
  for (const auto& test : tests) {
    if (argc < 2 || test.first == argv[1]) test.second(), ++ran;
  }
  std::printf("%d tests, %d failed checks\n", ran, failures);
  return ran == 0 || failures > 0;
}
