/* A learned closure, which gives a flux of 2 numbers for a state of 3, behind a C interface. */
#ifndef CLOSURE_MODEL_H
#define CLOSURE_MODEL_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ClosureModel;
struct DLManagedTensor;

/* A function that fails returns null or 0, and this then says why, until the thread's next failure. */
const char* closure_error(void);

struct ClosureModel* closure_load(const char* path);
void closure_free(struct ClosureModel* model);

/* In C the arrays are state[cells][3], flux[cells][2] and slopes[cells][3][2]. In Fortran the same memory is
   state(3, cells), flux(2, cells) and slopes(2, 3, cells), where slopes(i, j, c) is d flux(i, c) / d state(j, c).
   Any number of threads may call this at once. */
int closure_linearize(const struct ClosureModel* model, int64_t cells, const double* state, double* flux, double* slopes);

/* The flux for a state [cells, 3] of any strides. The state stays the caller's, and the flux becomes so. */
struct DLManagedTensor* closure_flux(const struct ClosureModel* model, const struct DLManagedTensor* state);

#ifdef __cplusplus
}
#endif

#endif
