// Open-loop UDP load for overload: sends COUNT queries for NUMBER.SUFFIX, all distinct, and reads no reply.
// The kernel cuts each write into datagrams (UDP_SEGMENT), so one core sends far more than another can answer.
// Usage: storm PORT SUFFIX RATE COUNT
#include "common.h"
#include <netinet/udp.h>

enum { SOCKETS = 16, BURST = 32, DIGITS = 9 };

static void write_number(unsigned char *label, long number) {
  for (int i = DIGITS - 1; i >= 0; i--, number /= 10) label[i] = '0' + number % 10;
}

int main(int argc, char **argv) {
  if (argc != 5) return fputs("usage: storm PORT SUFFIX RATE COUNT\n", stderr), 2;
  char name[254];
  snprintf(name, sizeof name, "%0*d.%s", DIGITS, 0, argv[2]);
  struct iovec query = encode_query(name, "A");
  int size = query.iov_len, sockets[SOCKETS];
  unsigned char *burst = malloc(BURST * size);
  for (int i = 0; i < BURST; i++) memcpy(burst + i * size, query.iov_base, size);
  for (int s = 0; s < SOCKETS; s++) {
    sockets[s] = connect_client(s, atoi(argv[1]));
    if (setsockopt(sockets[s], SOL_UDP, UDP_SEGMENT, &size, sizeof size)) fail("UDP_SEGMENT");
  }

  long sent = 0, count = atol(argv[4]);
  double rate = atof(argv[3]), start = now();
  for (; sent < count; sent += BURST) {
    sleep_until(start + sent / rate);
    for (int i = 0; i < BURST; i++) {
      set_id(burst + i * size, sent + i);
      write_number(burst + i * size + HEADER_SIZE + 1, sent + i);
    }
    if (send(sockets[sent / BURST % SOCKETS], burst, BURST * size, 0) < 0) fail("send");
  }
  printf("{\"seconds\":%.3f,\"sent\":%ld}\n", now() - start, sent);
}
