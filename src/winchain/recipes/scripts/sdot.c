/* Proves that APL links and runs, before PyTorch's long build depends on it. */
#include <armpl.h>
#include <stdio.h>

int main(void) {
  const float left[] = {2, 3, 5}, right[] = {7, 11, 13};
  const float dot = cblas_sdot(3, left, 1, right, 1);
  printf("cblas_sdot gives %g, and should give 112\n", dot);
  return dot != 112;
}
