#include <stddef.h>
#include <sys/socket.h>

#include "sockets.h"

enum { BATCH = 64 };

// What goes with a datagram. src/net/envelopes.ts reads and writes the same layout.
typedef struct {
  int32_t socket;
  int32_t offset;
  int32_t length;       // or a negated errno
  int32_t has_local_ip; // set on wildcard sockets
  uint8_t local_ip[16];
  Address peer; // none when sending on a connected socket
  int32_t unused;
} Envelope;

_Static_assert(sizeof(Envelope) == 64, "JavaScript counts on this size");

typedef struct {
  struct iovec data;
  SystemAddress address;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct in6_pktinfo))];
} Slot;

// Up to BATCH datagrams. `bytes` and `envelopes` are memory that JavaScript sees too.
typedef struct {
  uint8_t *bytes;
  size_t size;
  Envelope *envelopes;
  struct mmsghdr headers[BATCH];
  Slot slots[BATCH];
} Batch;

void prepare_inbox(Batch *inbox);
// Adds what waits on the socket after the first `count` datagrams, and returns the new count.
int receive_into(Batch *inbox, int count, int fd);
// Returns how many failed. Those have the error in their envelope.
int send_all(Batch *outbox, int count);
