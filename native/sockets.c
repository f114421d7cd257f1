// Opens sockets with the options that Node cannot set.
#define _GNU_SOURCE
#include "sockets.h"

#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
  // Some thousands of queries: enough to ride out a garbage collection. The system may grant less.
  UDP_RECEIVE_BYTES = 1 << 20,
  // Small, so that a client that never reads ties up little of the container's memory.
  TCP_RECEIVE_BYTES = 8 << 10,
  TCP_SEND_BYTES = 32 << 10,
};

socklen_t to_system_address(const Address *from, SystemAddress *to) {
  if (from->ip_bytes == 4) {
    to->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(from->port)};
    memcpy(&to->v4.sin_addr, from->ip, 4);
    return sizeof to->v4;
  }
  to->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(from->port), .sin6_scope_id = from->scope};
  memcpy(&to->v6.sin6_addr, from->ip, 16);
  return sizeof to->v6;
}

void from_system_address(const SystemAddress *from, Address *to) {
  if (from->any.sa_family == AF_INET) {
    *to = (Address){.ip_bytes = 4, .port = ntohs(from->v4.sin_port)};
    memcpy(to->ip, &from->v4.sin_addr, 4);
  } else {
    *to = (Address){.ip_bytes = 16, .port = ntohs(from->v6.sin6_port), .scope = from->v6.sin6_scope_id};
    memcpy(to->ip, &from->v6.sin6_addr, 16);
  }
}

static int open_socket(const Address *address, int type) {
  return socket(address->ip_bytes == 4 ? AF_INET : AF_INET6, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool set(int fd, int level, int option, int value) {
  return setsockopt(fd, level, option, &value, sizeof value) == 0;
}

static int socket_or_error(int fd, bool succeeded) {
  if (succeeded) return fd;
  int error = errno;
  close(fd);
  return -error;
}

// The image marks the capability as permitted but not effective, so that it also starts where none is granted.
static bool raise_bind_capability(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};
  if (syscall(SYS_capget, &header, sets) != 0) return false;
  sets[0].effective |= sets[0].permitted & CAP_TO_MASK(CAP_NET_BIND_SERVICE);
  return syscall(SYS_capset, &header, sets) == 0;
}

static bool bind_to(int fd, const Address *local) {
  SystemAddress address;
  socklen_t length = to_system_address(local, &address);
  if (bind(fd, &address.any, length) == 0) return true;
  return errno == EACCES && raise_bind_capability() && bind(fd, &address.any, length) == 0;
}

bool is_wildcard(const Address *address) {
  return memcmp(address->ip, &in6addr_any, address->ip_bytes) == 0;
}

int listen_udp(const Address *local) {
  int fd = open_socket(local, SOCK_DGRAM);
  if (fd < 0) return -errno;
  bool ok = set(fd, SOL_SOCKET, SO_REUSEPORT, 1) && set(fd, SOL_SOCKET, SO_RCVBUF, UDP_RECEIVE_BYTES);
  if (local->ip_bytes == 4) ok = ok && set(fd, IPPROTO_IP, IP_PKTINFO, is_wildcard(local));
  else ok = ok && set(fd, IPPROTO_IPV6, IPV6_V6ONLY, 1) && set(fd, IPPROTO_IPV6, IPV6_RECVPKTINFO, is_wildcard(local));
  return socket_or_error(fd, ok && bind_to(fd, local));
}

// A socket that is merely left unread goes on taking its share of the port's datagrams from the sockets that remain.
// One that is connected to itself takes none, keeps those that wait, and can still send to anyone.
bool stop_listening(int fd) {
  SystemAddress address;
  socklen_t length = sizeof address;
  return getsockname(fd, &address.any, &length) == 0 && connect(fd, &address.any, length) == 0;
}

uint32_t count_drops(int fd) {
  uint32_t counts[SK_MEMINFO_VARS] = {0};
  socklen_t length = sizeof counts;
  getsockopt(fd, SOL_SOCKET, SO_MEMINFO, counts, &length);
  return counts[SK_MEMINFO_DROPS];
}

int listen_tcp(const Address *local) {
  int fd = open_socket(local, SOCK_STREAM);
  if (fd < 0) return -errno;
  bool ok = set(fd, SOL_SOCKET, SO_REUSEADDR, 1) && set(fd, SOL_SOCKET, SO_REUSEPORT, 1) &&
            set(fd, SOL_SOCKET, SO_RCVBUF, TCP_RECEIVE_BYTES) && set(fd, SOL_SOCKET, SO_SNDBUF, TCP_SEND_BYTES) &&
            set(fd, IPPROTO_TCP, TCP_NODELAY, 1) && (local->ip_bytes == 4 || set(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0));
  return socket_or_error(fd, ok && bind_to(fd, local) && listen(fd, SOMAXCONN) == 0);
}

// The program names a socket by its age. For a number that none has, the system chooses by hash as usual.
void steer_to_oldest(int listener, bool is_on) {
  struct sock_filter choose = BPF_STMT(BPF_RET | BPF_K, is_on ? 0 : UINT32_MAX);
  struct sock_fprog program = {.len = 1, .filter = &choose};
  setsockopt(listener, SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program);
}

int accept_tcp(int listener, int *spare) {
  if (*spare < 0) *spare = eventfd(0, EFD_CLOEXEC);
  int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), error = errno;
  if (fd >= 0) return fd;
  if ((error == EMFILE || error == ENFILE) && *spare >= 0) {
    // A connection that is left waiting would wake us for ever.
    close(*spare);
    close(accept4(listener, NULL, NULL, SOCK_CLOEXEC));
    *spare = eventfd(0, EFD_CLOEXEC);
  }
  return -error;
}

int open_udp(const Address *remote, const Address *source) {
  int fd = open_socket(remote, SOCK_DGRAM);
  if (fd < 0) return -errno;
  // Without a port until it is connected, the socket can never hold a stranger's datagram.
  bool ok = source->ip_bytes == 0 || (set(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1) && bind_to(fd, source));
  return socket_or_error(fd, ok);
}

bool connect_udp(int fd, const Address *remote) {
  SystemAddress address;
  socklen_t length = to_system_address(remote, &address);
  return connect(fd, &address.any, length) == 0;
}

bool disconnect_udp(int fd) {
  SystemAddress system;
  socklen_t length = sizeof system;
  if (connect(fd, &(struct sockaddr){AF_UNSPEC}, sizeof(struct sockaddr)) != 0) return false;
  if (getsockname(fd, &system.any, &length) != 0) return false;
  Address local;
  from_system_address(&system, &local);
  return local.port == 0 && is_wildcard(&local) && recv(fd, NULL, 0, 0) < 0 && errno == EAGAIN;
}
