#include "reader/span.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct span span_take(struct span *span, uint64_t size)
{
	struct span head = *span;

	head.size = min_u64(size, span->size);
	span->size -= head.size;
	span->offset += head.size;
	span->position += head.size;
	if (span->bytes)
		span->bytes += head.size;
	return head;
}

size_t span_read(const struct span *span, uint64_t at, void *to, size_t size)
{
	size_t done = 0;

	if (at >= span->size)
		return 0;
	size = min_u64(size, span->size - at);
	if (span->bytes) {
		memcpy(to, span->bytes + at, size);
		return size;
	}
	while (done < size) {
		ssize_t got = pread(span->fd, (char *)to + done, size - done,
				    (off_t)(span->position + at + done));

		if (got > 0)
			done += (size_t)got;
		else if (got == 0 || errno != EINTR)
			break;
	}
	meter_add(span->meter, done);
	return done;
}
