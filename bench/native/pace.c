// Open-loop UDP load for latency: sends at a fixed rate whether or not replies come, until its input closes.
// A latency runs from the send to the kernel's stamp on the reply, so the generator's own waits are not in it.
// A query without a reply is lost, and ranks as slower than any other: a percentile that falls on one is null.
// Usage: pace PORT QUERY_FILE RATE        Prints an empty line as it begins, and JSON at the end.
#include "common.h"
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>

enum { SOCKETS = 32, IDS = 1 << 16, MAX_SENT = SOCKETS * IDS };
static const double TIMEOUT_SECONDS = 2;

static struct iovec queries[MAX_QUERIES];
// Query n leaves by socket n % SOCKETS with the id n / SOCKETS.
static int sockets[SOCKETS];
static long sent_at[MAX_SENT], latency[MAX_SENT], sent, answers, failed;

static void collect(int s) {
  unsigned char reply[REPLY_SIZE];
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct timespec))];
  struct iovec slot = {reply, sizeof reply};
  struct msghdr message = {NULL, 0, &slot, 1, control, sizeof control};
  while (recvmsg(sockets[s], &message, 0) >= HEADER_SIZE) {
    long n = (reply[0] << 8 | reply[1]) * SOCKETS + s;
    if (n >= sent || latency[n] != LONG_MAX) continue;
    latency[n] = nanoseconds(*(struct timespec *)CMSG_DATA(CMSG_FIRSTHDR(&message))) - sent_at[n];
    answers++;
    failed += (reply[3] & 15) != NOERROR && (reply[3] & 15) != NXDOMAIN;
  }
}

static void send_query(struct iovec query) {
  set_id(query.iov_base, sent / SOCKETS);
  latency[sent] = LONG_MAX;
  sent_at[sent] = read_clock(CLOCK_REALTIME);  // The clock of the kernel's stamps.
  send(sockets[sent % SOCKETS], query.iov_base, query.iov_len, 0);
  sent++;
}

static int ascending(const void *a, const void *b) { return (*(long *)a > *(long *)b) - (*(long *)a < *(long *)b); }

static void print_percentile(const char *name, double share) {
  long value = latency[(long)((sent - 1) * share)];
  if (value == LONG_MAX) printf("\"%s\":null,", name);
  else printf("\"%s\":%.3f,", name, value / 1e6);
}

int main(int argc, char **argv) {
  if (argc != 4) return fputs("usage: pace PORT QUERY_FILE RATE\n", stderr), 2;
  size_t query_count = read_queries(argv[2], queries);
  for (int s = 0; s < SOCKETS; s++) {
    sockets[s] = connect_client(s, atoi(argv[1]));
    if (setsockopt(sockets[s], SOL_SOCKET, SO_TIMESTAMPNS, &(int){1}, sizeof(int))) fail("SO_TIMESTAMPNS");
  }
  // The API server may share this core. Only root gets the priority; sentLate tells how well the pace was kept.
  sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){1});
  prctl(PR_SET_TIMERSLACK, 1);
  puts(""), fflush(stdout);

  long sent_late = 0;
  double rate = atof(argv[3]), start = now();
  do {
    double due = start + sent / rate;
    sleep_until(due);
    sent_late += now() - due > 0.001;
    collect(sent % SOCKETS);
    send_query(queries[sent % query_count]);
  } while (sent < MAX_SENT && (sent % SOCKETS || !poll(&(struct pollfd){0, POLLIN}, 1, 0)));

  double end = now();
  while (answers < sent && now() < end + TIMEOUT_SECONDS) {
    sleep_until(now() + 0.01);
    for (int s = 0; s < SOCKETS; s++) collect(s);
  }
  qsort(latency, sent, sizeof *latency, ascending);
  printf("{\"seconds\":%.1f,", end - start);
  print_percentile("p50Ms", 0.5), print_percentile("p99Ms", 0.99), print_percentile("p999Ms", 0.999);
  printf("\"sent\":%ld,\"lost\":%ld,\"failed\":%ld,\"sentLate\":%ld}\n", sent, sent - answers, failed, sent_late);
}
