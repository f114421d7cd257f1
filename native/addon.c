// The Node-API side: watches a thread's UDP sockets, and calls into JavaScript once for each batch of datagrams.
// src/net/addon.ts declares the functions.
#define _GNU_SOURCE
#define NAPI_VERSION 8
#include <errno.h>
#include <node_api.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "batch.h"
#include "uv-poll.h"

typedef struct {
  napi_env env;
  napi_ref on_batch;
  napi_async_context async_context;
  // Node watches this one descriptor for all sockets: each new one then costs a single system call.
  int epoll;
  uv_poll_t *poll;
  int watched;
  // The sockets that are being read in this turn.
  struct epoll_event ready[BATCH];
  int ready_count;
  Batch inbox, outbox;
} Thread;

typedef struct {
  Thread *thread;
  napi_value args[5];
} Call;

static Call read_call(napi_env env, napi_callback_info info) {
  Call call;
  size_t count = sizeof call.args / sizeof *call.args;
  napi_get_cb_info(env, info, &count, call.args, NULL, (void **)&call.thread);
  return call;
}

static int32_t read_int(napi_env env, napi_value value) {
  int32_t number = 0;
  napi_get_value_int32(env, value, &number);
  return number;
}

static napi_value make_int(napi_env env, int32_t number) {
  napi_value value;
  napi_create_int32(env, number, &value);
  return value;
}

// Reads three arguments: the address as a string of bytes, the port and the scope. Absent ones count as zero.
static Address read_address(napi_env env, const napi_value *args) {
  Address address = {.port = read_int(env, args[1]), .scope = read_int(env, args[2])};
  char ip[sizeof address.ip + 1];
  size_t length = 0;
  napi_get_value_string_latin1(env, args[0], ip, sizeof ip, &length);
  memcpy(address.ip, ip, address.ip_bytes = length);
  return address;
}

static void deliver(Thread *thread, int count) {
  napi_env env = thread->env;
  napi_handle_scope scope;
  napi_value on_batch, error;
  napi_open_handle_scope(env, &scope);
  napi_get_reference_value(env, thread->on_batch, &on_batch);
  napi_value argument = make_int(env, count);
  if (napi_make_callback(env, thread->async_context, on_batch, on_batch, 1, &argument, NULL) == napi_pending_exception) {
    napi_get_and_clear_last_exception(env, &error);
    napi_fatal_exception(env, error);
  }
  napi_close_handle_scope(env, scope);
}

// Reads each socket once and returns, so that a flood on one starves neither the others nor the rest of the process.
static void on_readable(uv_poll_t *poll, int status, int events) {
  Thread *thread = uv_handle_get_data(poll);
  thread->ready_count = epoll_wait(thread->epoll, thread->ready, BATCH, 0);
  int count = 0;
  for (int at = 0; at < thread->ready_count; at++) {
    int fd = thread->ready[at].data.fd;
    if (fd >= 0) count = receive_into(&thread->inbox, count, fd);
    if (count == BATCH) {
      deliver(thread, count);
      count = 0;
    }
  }
  thread->ready_count = 0;
  if (count > 0) deliver(thread, count);
}

static napi_value watch(Thread *thread, int fd) {
  if (fd >= 0 && epoll_ctl(thread->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}) != 0) {
    int error = errno;
    close(fd);
    fd = -error;
  }
  if (fd >= 0 && thread->watched++ == 0) uv_poll_start(thread->poll, UV_READABLE, on_readable);
  return make_int(thread->env, fd);
}

static void share(napi_env env, Batch *batch, napi_value bytes, napi_value envelopes) {
  napi_ref kept_for_good;
  napi_get_buffer_info(env, bytes, (void **)&batch->bytes, &batch->size);
  napi_get_buffer_info(env, envelopes, (void **)&batch->envelopes, NULL);
  napi_create_reference(env, bytes, 1, &kept_for_good);
  napi_create_reference(env, envelopes, 1, &kept_for_good);
}

static napi_value js_attach(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Thread *thread = call.thread;
  napi_value name;
  share(env, &thread->inbox, call.args[0], call.args[1]);
  share(env, &thread->outbox, call.args[2], call.args[3]);
  prepare_inbox(&thread->inbox);
  napi_create_reference(env, call.args[4], 1, &thread->on_batch);
  napi_create_string_latin1(env, "UDPBATCH", NAPI_AUTO_LENGTH, &name);
  napi_async_init(env, call.args[4], name, &thread->async_context);
  return NULL;
}

static napi_value js_listen_udp(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Address local = read_address(env, call.args);
  return watch(call.thread, listen_udp(&local));
}

static napi_value js_listen_tcp(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Address local = read_address(env, call.args);
  return make_int(env, listen_tcp(&local));
}

static napi_value js_connect_udp(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Address remote = read_address(env, call.args);
  Address source = read_address(env, (napi_value[]){call.args[3], call.args[4], call.args[4]});
  return watch(call.thread, connect_udp(&remote, &source));
}

static napi_value js_send(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  return make_int(env, send_all(&call.thread->outbox, read_int(env, call.args[0])));
}

static napi_value js_pause(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  int fd = read_int(env, call.args[0]);
  if (!stop_listening(fd)) epoll_ctl(call.thread->epoll, EPOLL_CTL_DEL, fd, NULL);
  return NULL;
}

static napi_value js_close(napi_env env, napi_callback_info info) {
  Call call = read_call(env, info);
  Thread *thread = call.thread;
  int fd = read_int(env, call.args[0]);
  // Its number may be given to another socket, even another thread's, before this turn comes to read it.
  for (int at = 0; at < thread->ready_count; at++) {
    if (thread->ready[at].data.fd == fd) thread->ready[at].data.fd = -1;
  }
  close(fd);
  if (--thread->watched == 0) uv_poll_stop(thread->poll);
  return NULL;
}

static void release(void *data) {
  Thread *thread = data;
  if (thread->async_context) napi_async_destroy(thread->env, thread->async_context);
  uv_close(thread->poll, free);
  close(thread->epoll);
  free(thread);
}

NAPI_MODULE_INIT() {
  struct uv_loop_s *loop;
  napi_get_uv_event_loop(env, &loop);
  Thread *thread = calloc(1, sizeof *thread);
  uv_poll_t *poll = calloc(1, uv_handle_size(UV_POLL));
  int epoll = epoll_create1(EPOLL_CLOEXEC);
  if (!thread || !poll || epoll < 0 || uv_poll_init(loop, poll, epoll) != 0) {
    napi_throw_error(env, NULL, strerror(errno));
    free(thread);
    free(poll);
    return NULL;
  }
  thread->env = env;
  thread->epoll = epoll;
  thread->poll = poll;
  uv_handle_set_data(poll, thread);
  napi_add_env_cleanup_hook(env, release, thread);

  const napi_property_descriptor functions[] = {
      {.utf8name = "attach", .method = js_attach, .data = thread},
      {.utf8name = "listenUdp", .method = js_listen_udp, .data = thread},
      {.utf8name = "listenTcp", .method = js_listen_tcp, .data = thread},
      {.utf8name = "connectUdp", .method = js_connect_udp, .data = thread},
      {.utf8name = "send", .method = js_send, .data = thread},
      {.utf8name = "pause", .method = js_pause, .data = thread},
      {.utf8name = "close", .method = js_close, .data = thread},
  };
  napi_define_properties(env, exports, sizeof functions / sizeof *functions, functions);
  return exports;
}
