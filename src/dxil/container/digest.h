/* The digest that signs a container. */
#ifndef RF_DXIL_CONTAINER_DIGEST_H
#define RF_DXIL_CONTAINER_DIGEST_H

#include <stdbool.h>

/* Whether the container is signed, and its bytes have changed since. The size in its header must have been checked. */
bool dxil_digest_mismatch(const void *container);

#endif
