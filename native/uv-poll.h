// The few libuv calls that the addon needs. Node exports them, but node-api-headers does not carry libuv's header.
#include <stddef.h>

struct uv_loop_s;
typedef struct uv_poll_s uv_poll_t;

enum { UV_READABLE = 1, UV_POLL = 8 };

size_t uv_handle_size(int type);
void *uv_handle_get_data(const void *handle);
void uv_handle_set_data(void *handle, void *data);
void uv_close(void *handle, void (*closed)(void *handle));
int uv_poll_init(struct uv_loop_s *loop, uv_poll_t *handle, int fd);
int uv_poll_start(uv_poll_t *handle, int events, void (*ready)(uv_poll_t *handle, int status, int events));
int uv_poll_stop(uv_poll_t *handle);
