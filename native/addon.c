// The Node-API side: reads a thread's UDP sockets in batches, and calls into JavaScript for what the memo cannot answer.
// src/native/addon.ts declares the functions.
#define _GNU_SOURCE
#define NAPI_VERSION 8
#include <errno.h>
#include <ifaddrs.h>
#include <node_api.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "heap.h"
#include "poller.h"
#include "repeats.h"

typedef struct Listener {
  struct Listener *next;
  int fd;
  bool is_tcp;
  int variant; // 0 if JavaScript is to see every query
  Address local;
  uint32_t told_drops; // the system's count when JavaScript last asked
  uint32_t unsent;     // replies, since then
} Listener;

typedef struct {
  Poller poller; // first, so that it leads back to the thread
  napi_env env;
  napi_async_context async_context;
  napi_ref on_batch, on_send_failure, on_connection, on_repeats[JOURNALS];
  Listener *listeners;
  int spare_fd;
  Batch inbox, outbox;
  Memo *memo;
  const Recipe *recipe;
  Journal *journals[JOURNALS];
} Thread;

typedef struct {
  napi_env env;
  Thread *thread;
  napi_value args[8];
} Call;

static Call read_call(napi_env env, napi_callback_info info) {
  Call call = {env};
  size_t count = sizeof call.args / sizeof *call.args;
  napi_get_cb_info(env, info, &count, call.args, NULL, (void **)&call.thread);
  return call;
}

static int32_t int_at(const Call *call, int at) {
  int32_t number = 0;
  napi_get_value_int32(call->env, call->args[at], &number);
  return number;
}

static double double_at(const Call *call, int at) {
  double number = 0;
  napi_get_value_double(call->env, call->args[at], &number);
  return number;
}

// Two arguments, a buffer and an offset. NULL unless `length` bytes lie there.
static uint8_t *bytes_at(const Call *call, int at, uint32_t length) {
  uint8_t *bytes = NULL;
  size_t size = 0, offset = (uint32_t)int_at(call, at + 1);
  napi_get_buffer_info(call->env, call->args[at], (void **)&bytes, &size);
  return bytes && offset + length <= size ? bytes + offset : NULL;
}

// The first four arguments: the variant, a buffer, a start and an end.
static Query query_of(const Call *call) {
  uint32_t length = (uint32_t)int_at(call, 3) - (uint32_t)int_at(call, 2);
  const uint8_t *bytes = bytes_at(call, 1, length);
  return (Query){int_at(call, 0), bytes, bytes ? length : 0};
}

// Three arguments: the address as a string of bytes, the port and the scope. Absent ones count as zero.
static Address address_at(const Call *call, int at) {
  Address address = {.port = int_at(call, at + 1), .scope = int_at(call, at + 2)};
  char ip[sizeof address.ip + 1];
  size_t length = 0;
  napi_get_value_string_latin1(call->env, call->args[at], ip, sizeof ip, &length);
  memcpy(address.ip, ip, address.ip_bytes = length);
  return address;
}

static napi_ref keep(const Call *call, int at) {
  napi_ref reference;
  napi_create_reference(call->env, call->args[at], 1, &reference);
  return reference;
}

// A buffer that both sides use for as long as the thread lives. Returns its size.
static size_t share(const Call *call, int at, void *pointer, size_t least_bytes) {
  size_t size = 0;
  napi_get_buffer_info(call->env, call->args[at], pointer, &size);
  if (size < least_bytes) napi_fatal_error("share", NAPI_AUTO_LENGTH, "the addon is of another build", NAPI_AUTO_LENGTH);
  keep(call, at);
  return size;
}

static napi_value make_int(napi_env env, int32_t number) {
  napi_value value;
  napi_create_int32(env, number, &value);
  return value;
}

static napi_value make_count(napi_env env, uint32_t count) {
  napi_value value;
  napi_create_uint32(env, count, &value);
  return value;
}

// Returns after the promises that the call settles have been followed up.
static void call_back(Thread *thread, napi_ref function, int32_t first, int32_t second) {
  napi_env env = thread->env;
  napi_handle_scope scope;
  napi_value callee, error;
  napi_open_handle_scope(env, &scope);
  napi_get_reference_value(env, function, &callee);
  napi_value args[] = {make_int(env, first), make_int(env, second)};
  if (napi_make_callback(env, thread->async_context, callee, callee, 2, args, NULL) == napi_pending_exception) {
    napi_get_and_clear_last_exception(env, &error);
    napi_fatal_exception(env, error);
  }
  napi_close_handle_scope(env, scope);
}

// The link that leads to the listener, or to NULL if the socket is not one.
static Listener **link_to(Thread *thread, int fd) {
  Listener **link = &thread->listeners;
  while (*link && (*link)->fd != fd) link = &(*link)->next;
  return link;
}

// A reply that cannot be sent is lost, and counted. The sender of a query is told, and can try elsewhere.
static void flush(Thread *thread) {
  Queue *queue = thread->outbox.queue;
  if (queue->count == 0) return;
  bool has_failures = send_all(&thread->outbox) > 0;
  int count = queue->count;
  queue->count = queue->used_bytes = 0;
  for (const Envelope *sent = queue->envelopes; has_failures && sent < queue->envelopes + count; sent++) {
    if (sent->length >= 0) continue;
    Listener *listener = *link_to(thread, sent->socket);
    if (listener) listener->unsent++;
    else call_back(thread, thread->on_send_failure, sent->socket, sent->length);
  }
}

static void deliver(Thread *thread) {
  Queue *queue = thread->inbox.queue;
  if (queue->count > 0) call_back(thread, thread->on_batch, 0, 0);
  queue->count = 0;
  flush(thread);
}

static void read_queries(Thread *thread, Listener listener) {
  flush(thread);
  receive_into(&thread->inbox, listener.fd, &listener.local);
  if (listener.variant != 0) {
    bool is_any = is_wildcard(&listener.local);
    answer_repeats(thread->memo, listener.variant, is_any, &thread->inbox, &thread->outbox, thread->journals);
  }
  deliver(thread);
  for (int each = 0; each < JOURNALS; each++) {
    const Journal *journal = thread->journals[each];
    if (journal && journal->count > 0 && (!journal->is_awaited || !has_room_for_batch(journal))) {
      call_back(thread, thread->on_repeats[each], 0, 0);
    }
  }
}

static void accept_connection(Thread *thread, int listener) {
  int fd = accept_tcp(listener, &thread->spare_fd);
  if (fd != -EAGAIN && fd != -ECONNABORTED) call_back(thread, thread->on_connection, listener, fd);
}

// Upstreams' replies come first, in as few batches as they fill: they free what new queries need.
static void read_sockets(Poller *poller) {
  Thread *thread = (Thread *)poller;
  for (int at = 0; at < poller->ready_count; at++) {
    int fd = poller->ready[at].data.fd;
    if (fd >= 0 && !*link_to(thread, fd)) receive_into(&thread->inbox, fd, NULL);
    if (thread->inbox.queue->count == BATCH) deliver(thread);
  }
  deliver(thread);
  for (int at = 0; at < poller->ready_count; at++) {
    const Listener *listener = *link_to(thread, poller->ready[at].data.fd);
    if (listener && listener->is_tcp) accept_connection(thread, listener->fd);
    else if (listener) read_queries(thread, *listener);
  }
}

// Passes on a negated errno.
static int watched(Thread *thread, int fd) {
  if (fd < 0 || watch(&thread->poller, fd)) return fd;
  int error = errno;
  close(fd);
  return -error;
}

static napi_value add_listener(Thread *thread, Listener fields) {
  Listener *listener = malloc(sizeof *listener);
  if (!listener) napi_fatal_error("listen", NAPI_AUTO_LENGTH, "out of memory", NAPI_AUTO_LENGTH);
  *listener = fields;
  listener->next = thread->listeners;
  int fd = watched(thread, fields.fd);
  if (fd >= 0) thread->listeners = listener;
  else free(listener);
  return make_int(thread->env, fd);
}

static napi_value js_attach(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Thread *thread = call.thread;
  napi_value name;
  thread->inbox.size = share(&call, 0, &thread->inbox.bytes, BATCH);
  share(&call, 1, &thread->inbox.queue, sizeof(Queue));
  thread->outbox.size = share(&call, 2, &thread->outbox.bytes, BATCH * MAX_REPLY_BYTES);
  share(&call, 3, &thread->outbox.queue, sizeof(Queue));
  prepare_inbox(&thread->inbox);
  thread->on_batch = keep(&call, 4);
  thread->on_send_failure = keep(&call, 5);
  napi_create_string_latin1(env, "UDPBATCH", NAPI_AUTO_LENGTH, &name);
  napi_async_init(env, call.args[4], name, &thread->async_context);
  return NULL;
}

static napi_value js_attach_memo(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Memo *memo = call.thread->memo;
  share(&call, 0, &memo->versions, VERSIONS * sizeof *memo->versions);
  share(&call, 1, &memo->tallies, TALLIES * sizeof *memo->tallies);
  share(&call, 2, &call.thread->recipe, sizeof(Recipe));
  memo->origin_ms = double_at(&call, 3);
  return NULL;
}

static napi_value js_attach_journal(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  uint32_t which = (uint32_t)int_at(&call, 0) % JOURNALS;
  share(&call, 1, &call.thread->journals[which], sizeof(Journal));
  call.thread->on_repeats[which] = keep(&call, 2);
  return NULL;
}

static napi_value js_recall(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  uint8_t *reply = bytes_at(&call, 5, MAX_REPLY_BYTES);
  int32_t place = 0;
  int length = reply ? recall(call.thread->memo, query_of(&call), double_at(&call, 4), reply, &place) : STRANGER;
  return make_int(env, length > 0 ? length * PLACES + place : length);
}

static napi_value js_remember(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  uint32_t length = int_at(&call, 6);
  const uint8_t *reply = bytes_at(&call, 4, length);
  return make_int(env, reply ? remember(call.thread->memo, query_of(&call), reply, length, call.thread->recipe) : -1);
}

static napi_value js_listen_udp(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Address local = address_at(&call, 0);
  return add_listener(call.thread, (Listener){.fd = listen_udp(&local), .local = local});
}

static napi_value js_set_variant(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Listener *listener = *link_to(call.thread, int_at(&call, 0));
  if (listener) listener->variant = int_at(&call, 1);
  return NULL;
}

static napi_value js_listen_tcp(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Address local = address_at(&call, 0);
  return make_int(env, listen_tcp(&local));
}

static napi_value js_accept_on(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  if (!call.thread->on_connection) call.thread->on_connection = keep(&call, 1);
  return add_listener(call.thread, (Listener){.fd = int_at(&call, 0), .is_tcp = true});
}

static napi_value js_steer_to_oldest(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  steer_to_oldest(int_at(&call, 0), int_at(&call, 1));
  return NULL;
}

// Node's own list leaves out an interface that is down or has no carrier, though its addresses can be served.
static napi_value js_interface_addresses(napi_env env, napi_callback_info info) {
  struct ifaddrs *all;
  if (getifaddrs(&all) != 0) {
    napi_throw_error(env, NULL, strerror(errno));
    return NULL;
  }
  napi_value list, pair, name, ip;
  uint32_t count = 0;
  napi_create_array(env, &list);
  for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
    if (!each->ifa_addr || (each->ifa_addr->sa_family != AF_INET && each->ifa_addr->sa_family != AF_INET6)) continue;
    Address address;
    from_system_address((const SystemAddress *)each->ifa_addr, &address);
    napi_create_string_utf8(env, each->ifa_name, NAPI_AUTO_LENGTH, &name);
    napi_create_string_latin1(env, (const char *)address.ip, address.ip_bytes, &ip);
    napi_create_array(env, &pair);
    napi_set_element(env, pair, 0, name);
    napi_set_element(env, pair, 1, ip);
    napi_set_element(env, list, count++, pair);
  }
  freeifaddrs(all);
  return list;
}

static napi_value js_open_udp(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Address remote = address_at(&call, 0), source = address_at(&call, 3);
  // A link-local source is on the same interface as the remote address.
  source.scope = remote.scope;
  return make_int(env, watched(call.thread, open_udp(&remote, &source)));
}

static napi_value js_connect(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Address remote = address_at(&call, 1);
  return make_int(env, connect_udp(int_at(&call, 0), &remote) ? 0 : -errno);
}

static napi_value js_flush(napi_env env, napi_callback_info info) {
  flush(read_call(env, info).thread);
  return NULL;
}

static napi_value js_pause(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  int fd = int_at(&call, 0);
  if (!stop_listening(fd)) ignore(&call.thread->poller, fd);
  return NULL;
}

static napi_value js_take_dropped(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Listener *listener = *link_to(call.thread, int_at(&call, 0));
  if (!listener) return make_int(env, 0);
  uint32_t before = listener->told_drops;
  listener->told_drops = count_drops(listener->fd);
  return make_count(env, listener->told_drops - before);
}

static napi_value js_take_unsent(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Listener *listener = *link_to(call.thread, int_at(&call, 0));
  if (!listener) return make_int(env, 0);
  uint32_t unsent = listener->unsent;
  listener->unsent = 0;
  return make_count(env, unsent);
}

// The socket's number may go to another at once, even in another thread, so nothing that waits may still name it.
static void settle(Thread *thread, int fd) {
  Queue *received = thread->inbox.queue, *outgoing = thread->outbox.queue;
  for (int at = 0; at < outgoing->count; at++) {
    if (outgoing->envelopes[at].socket == fd) flush(thread);
  }
  for (int at = 0; at < received->count; at++) {
    if (received->envelopes[at].socket == fd) received->envelopes[at].socket = -1;
  }
}

static napi_value js_disconnect(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  settle(call.thread, int_at(&call, 0));
  return make_int(env, disconnect_udp(int_at(&call, 0)));
}

static napi_value js_close(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Thread *thread = call.thread;
  int fd = int_at(&call, 0);
  settle(thread, fd);
  Listener **link = link_to(thread, fd), *listener = *link;
  if (listener) *link = listener->next;
  free(listener);
  close_watched(&thread->poller, fd);
  return NULL;
}

static napi_value js_slept_ms(napi_env env, napi_callback_info info) {
  napi_value value;
  napi_create_double(env, read_call(env, info).thread->poller.slept_ms, &value);
  return value;
}

static void release(void *data) {
  Thread *thread = data;
  if (thread->async_context) napi_async_destroy(thread->env, thread->async_context);
  for (Listener *listener = thread->listeners, *next; listener; listener = next) {
    next = listener->next;
    close(listener->fd);
    free(listener);
  }
  close(thread->spare_fd);
  close_poller(&thread->poller);
  munmap(thread->memo, sizeof(Memo));
  free(thread);
}

NAPI_MODULE_INIT() {
  Thread *thread = calloc(1, sizeof *thread);
  Memo *memo = mmap(NULL, sizeof(Memo), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  struct uv_loop_s *loop;
  napi_get_uv_event_loop(env, &loop);
  if (!thread || memo == MAP_FAILED || !open_poller(&thread->poller, loop)) {
    napi_throw_error(env, NULL, strerror(errno));
    free(thread);
    return NULL;
  }
  if (getrandom(&memo->seed, sizeof memo->seed, 0) < 0) memo->seed = now_ms(memo) * 1e6;
  memo->random = ~memo->seed;
  thread->env = env;
  thread->memo = memo;
  thread->spare_fd = eventfd(0, EFD_CLOEXEC);
  thread->poller.read_sockets = read_sockets;
  napi_add_env_cleanup_hook(env, release, thread);

  const napi_property_descriptor functions[] = {
      {.utf8name = "attach", .method = js_attach, .data = thread},
      {.utf8name = "attachMemo", .method = js_attach_memo, .data = thread},
      {.utf8name = "attachJournal", .method = js_attach_journal, .data = thread},
      {.utf8name = "recall", .method = js_recall, .data = thread},
      {.utf8name = "remember", .method = js_remember, .data = thread},
      {.utf8name = "listenUdp", .method = js_listen_udp, .data = thread},
      {.utf8name = "setVariant", .method = js_set_variant, .data = thread},
      {.utf8name = "listenTcp", .method = js_listen_tcp, .data = thread},
      {.utf8name = "acceptOn", .method = js_accept_on, .data = thread},
      {.utf8name = "steerToOldest", .method = js_steer_to_oldest, .data = thread},
      {.utf8name = "interfaceAddresses", .method = js_interface_addresses, .data = thread},
      {.utf8name = "openUdp", .method = js_open_udp, .data = thread},
      {.utf8name = "connect", .method = js_connect, .data = thread},
      {.utf8name = "disconnect", .method = js_disconnect, .data = thread},
      {.utf8name = "flush", .method = js_flush, .data = thread},
      {.utf8name = "pause", .method = js_pause, .data = thread},
      {.utf8name = "takeDropped", .method = js_take_dropped, .data = thread},
      {.utf8name = "takeUnsent", .method = js_take_unsent, .data = thread},
      {.utf8name = "close", .method = js_close, .data = thread},
      {.utf8name = "sleptMs", .method = js_slept_ms, .data = thread},
  };
  napi_define_properties(env, exports, sizeof functions / sizeof *functions, functions);
  export_heap_functions(env, exports);
  return exports;
}
