/* Included before each generated file, as an embedder would do, so that a test sees and can refuse workspaces. */
#include <stddef.h>

void *test_allocate(size_t bytes);
void test_free(void *memory);

#define TENON_WORKSPACE_ALLOC test_allocate
#define TENON_WORKSPACE_FREE test_free
