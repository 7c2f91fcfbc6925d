#include "reader/preview.h"

bool recording_preview(struct recording *recording)
{
	struct record unused;

	if (!recording->source.seekable || recording->header.size <= PIPE_HEADER_SIZE)
		return false;
	recording->walker.ended = true;
	recording->parts_opened = recording->parts.count;
	recording_next(recording, &unused);
	return true;
}
