// Prints the addresses that this C library finds for a name. Run it in a UTS namespace of its own.
#define _GNU_SOURCE
#include <netdb.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv) {
  // glibc would take a search domain from a host name with a dot.
  if (argc != 2 || sethostname("pod", 3) != 0) return 2;
  struct addrinfo hints = {.ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM}, *found;
  if (getaddrinfo(argv[1], NULL, &hints, &found) != 0) return 1;
  for (; found; found = found->ai_next) {
    char address[64];
    getnameinfo(found->ai_addr, found->ai_addrlen, address, sizeof address, NULL, 0, NI_NUMERICHOST);
    puts(address);
  }
  return 0;
}
