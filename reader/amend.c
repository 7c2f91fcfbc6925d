#include "reader/amend.h"

#include <errno.h>
#include <unistd.h>

#include "reader/features.h"
#include "reader/packer.h"

#define HEADER_BYTES_READ 512

bool amend_read_header(int fd, struct header *header, struct error *error)
{
	uint8_t bytes[HEADER_BYTES_READ];
	ssize_t size = pread(fd, bytes, sizeof(bytes), 0);

	if (size < 0)
		return error_set(error, 0, "%s", strerror(errno));
	return header_parse(header, bytes, (size_t)size, error) &&
	       (header->data.size ||
		error_set(error, HEADER_DATA_SIZE_OFFSET, "its header was never completed"));
}

static bool write_at(int fd, uint64_t offset, struct cursor bytes)
{
	while (bytes.left) {
		ssize_t size = pwrite(fd, bytes.next, bytes.left, (off_t)offset);

		if (size <= 0)
			return false;
		cursor_skip(&bytes, (uint64_t)size);
		offset += (uint64_t)size;
	}
	return true;
}

bool amend_feature(int fd, const struct header *header, unsigned int id, struct cursor contents,
		   struct error *error)
{
	CLEANUP(packer_deinit) struct packer entry = { .big_endian = header->big_endian };
	uint64_t entry_offset = section_end(header->data);
	off_t end = lseek(fd, 0, SEEK_END);

	for (unsigned int earlier = 0; earlier < id; earlier++)
		if (header_has_feature(header, earlier))
			entry_offset = add_saturating(entry_offset, SECTION_ENTRY_SIZE);
	if (!header_has_feature(header, id) || end < 0 ||
	    add_saturating(entry_offset, SECTION_ENTRY_SIZE) > (uint64_t)end)
		return error_set(error, NO_OFFSET, "it lacks the feature %s", feature_name(id));
	pack_u64(&entry, (uint64_t)end);
	pack_u64(&entry, contents.left);
	if (write_at(fd, (uint64_t)end, contents) &&
	    write_at(fd, entry_offset, packer_cursor(&entry)))
		return true;

	const char *problem = strerror(errno);

	return error_set(error, (uint64_t)end, "%s%s", problem,
			 ftruncate(fd, end) == 0 ? "" : ", and unused bytes are left at its end");
}
