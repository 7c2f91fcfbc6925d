#include "reader/directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "reader/limits.h"

#define PART_PREFIX "data."

static int is_part(const struct dirent *entry)
{
	if (!string_starts_with(entry->d_name, PART_PREFIX))
		return false;

	const char *number = entry->d_name + strlen(PART_PREFIX);

	return *number && !number[strspn(number, "0123456789")];
}

void directory_scan(struct recording *recording)
{
	struct dirent **entries = NULL;
	int count = scandirat(recording->directory, ".", &entries, is_part, versionsort);
	struct stat status;

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (i >= MAX_DIRECTORY_FILES) {
			damage_note_limit(&recording->damage, NO_OFFSET, MAX_DIRECTORY_FILES,
					  "data files");
		} else if (fstatat(recording->directory, name, &status, 0) == 0 &&
			   S_ISREG(status.st_mode)) {
			*vector_push(&recording->parts) = alloc_string(name);
			recording->size += (uint64_t)status.st_size;
		}
		free(entries[i]);
	}
	free(entries);
	recording->has_kcore = fstatat(recording->directory, "kcore_dir", &status, 0) == 0;
}

bool directory_open_next(struct recording *recording)
{
	struct walker *walker = &recording->walker;

	while (recording->parts_opened < recording->parts.count) {
		struct error error;

		recording->damage.part = recording->parts.items[recording->parts_opened++];
		source_deinit(&recording->part_source);
		if (!source_open(&recording->part_source, recording->directory,
				 recording->damage.part, &error)) {
			damage_note(&recording->damage, DAMAGE_TRUNCATED, 0, "%s", error.message);
			continue;
		}
		recording->part_source.meter = &recording->meter;
		walker_deinit(walker);
		*walker = (struct walker){
			.source = &recording->part_source,
			.damage = &recording->damage,
			.big_endian = walker->big_endian,
			.end = UNTIL_END_OF_FILE,
			.unfinished = walker->unfinished,
		};
		return true;
	}
	recording->damage.part = NULL;
	return false;
}
