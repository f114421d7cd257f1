#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  int32_t ip_bytes; // 4 or 16; 0 for no address
  int32_t port;
  int32_t scope;
  uint8_t ip[16];
} Address;

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} SystemAddress;

socklen_t to_system_address(const Address *from, SystemAddress *to);
void from_system_address(const SystemAddress *from, Address *to);
bool is_wildcard(const Address *address);

// Each returns a non-blocking socket, or a negated errno.
int listen_udp(const Address *local);
int listen_tcp(const Address *local);
// `spare` is a descriptor that it keeps for when there are no others.
int accept_tcp(int listener, int *spare);
int open_udp(const Address *remote, const Address *source);

// Gives all new connections to the oldest of the sockets that share the listener's port, or shares them out again.
void steer_to_oldest(int listener, bool is_on);

// Gives the socket a random port.
bool connect_udp(int fd, const Address *remote);
// Returns whether the socket is as good as new: without a port, an address, a datagram or an error.
bool disconnect_udp(int fd);

bool stop_listening(int fd);

// How many datagrams the system has dropped at the socket, modulo 2^32. Nearly always its buffer was full.
uint32_t count_drops(int fd);
