/* Calls the closure from C: from_c closure.onnx */

#include <stdio.h>

#include "closure_model.h"

enum { cells = 2 };

int main(int argc, char** argv) {
  const double state[cells][3] = {{0.1, -0.4, 0.7}, {-0.5, 0.2, 1.5}};
  double flux[cells][2];
  double slopes[cells][3][2];

  struct ClosureModel* model = closure_load(argc > 1 ? argv[1] : "closure.onnx");
  if (model == NULL || !closure_linearize(model, cells, state[0], flux[0], slopes[0][0])) {
    fprintf(stderr, "%s\n", closure_error());
    return 1;
  }
  for (int c = 0; c < cells; ++c) {
    for (int i = 0; i < 2; ++i)
      printf("flux %9.6f, slopes %9.6f %9.6f %9.6f\n", flux[c][i], slopes[c][0][i], slopes[c][1][i], slopes[c][2][i]);
  }
  closure_free(model);
  return 0;
}
