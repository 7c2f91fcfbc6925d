#include "report/commands/record/session.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "reader/amend.h"
#include "reader/base/private.h"
#include "reader/limits.h"
#include "report/cli/messages.h"
#include "report/commands/record/by_address.h"
#include "report/commands/record/observe.h"

static void word_list_deinit(word_list *words)
{
	vector_deinit(words);
}

static bool holds_command(const struct session *session)
{
	return session->by_address && !session->request->probe.task;
}

/* With no addresses, it has a placeholder for each. */
static const char *filter_for_perf(const struct filter *filter, const struct range *addresses,
				   struct arena *arena)
{
	uint64_t size = addresses && filter->range.size ? addresses->size : filter->range.size;

	if (!filter->by_address)
		return filter->typed;
	if (addresses)
		return filter_format(arena, filter->action, addresses->start, size, NULL);
	return arena_format(arena, "%s ADDRESS%s", filter_action_name(filter->action),
			    size ? arena_format(arena, "/0x%" PRIx64, size) : "");
}

static void write_command(word_list *words, const struct session *session,
			  const struct range *addresses)
{
	const struct filters *filters = session->facts->filters;
	struct record_request *request = session->request;
	CLEANUP(text_deinit) struct text text = { 0 };

	for (size_t i = 0; i < filters->list.count; i++) {
		text_separate(&text, ",");
		text_append(&text,
			    filter_for_perf(&filters->list.items[i],
					    addresses ? &addresses[i] : NULL, &request->arena));
	}
	perf_command_write(words, request, &session->perf, session->facts,
			   request->probe.filter_error ? request->probe.filter
						       : arena_string(&request->arena, text.bytes));
}

bool session_print(const struct session *session)
{
	struct record_request *request = session->request;
	CLEANUP(word_list_deinit) word_list words = { 0 };
	struct range addresses[MAX_FILTERS] = { 0 };

	if (session->by_address && !holds_command(session) &&
	    !task_find_addresses(session->facts, request, addresses))
		return false;
	write_command(&words, session, holds_command(session) ? NULL : addresses);
	if (holds_command(session)) {
		*vector_push(&words) = "-p";
		*vector_push(&words) = "PID";
		complain("note: record would start the command and pause it, to fill in ADDRESS "
			 "and PID");
	} else {
		perf_command_add_workload(&words, request);
	}
	puts(private_render(&request->arena, shell_line(words.items, words.count, &request->arena),
			    NULL, NULL));
	return true;
}

/* ---- Running perf */

static pid_t start_perf(word_list *words, struct launch launch)
{
	*vector_push(words) = NULL;
	launch.words = words->items;

	pid_t perf = process_start(&launch);

	if (perf < 0)
		complain("cannot run perf: %s", strerror(errno));
	words->count--;
	return perf;
}

/* perf answers on its control channel only once its events are enabled. */
static bool is_recording(int control, int answers)
{
	static const char ping[] = "ping\n";
	char answer;

	return write(control, ping, strlen(ping)) > 0 && read(answers, &answer, 1) > 0;
}

/* The channel stays open until perf ends, which would otherwise find it broken. */
static bool record_held(word_list *words, pid_t command, int errors, struct outcome *outcome,
			struct arena *arena)
{
	int control[2] = { -1, -1 }, answers[2] = { -1, -1 };
	size_t count = words->count;
	pid_t perf = -1;

	if (pipe2(control, O_CLOEXEC) == 0 && pipe2(answers, O_CLOEXEC) == 0) {
		*vector_push(words) =
			arena_format(arena, "--control=fd:%d,%d", control[0], answers[1]);
		*vector_push(words) = arena_format(arena, "--pid=%d", command);
		perf = start_perf(words, (struct launch){ .errors = errors,
							  .kept = { control[0], answers[1] } });
		words->count = count;
	} else {
		complain("cannot make a pipe: %s", strerror(errno));
	}
	close(control[0]);
	close(answers[1]);

	bool started = perf > 0 && is_recording(control[1], answers[0]);

	if (started)
		command_release(command);
	else
		command_abandon(command);
	if (perf > 0)
		*outcome = processes_supervise(perf, started ? command : 0);
	close(control[1]);
	close(answers[0]);
	return perf > 0;
}

/*
 * Afterwards `words` is the command line to save, with the command in place of the pid that perf
 * was given.
 */
static bool run_perf(const struct session *session, word_list *words, pid_t command,
		     struct observations *observations, struct outcome *outcome)
{
	struct record_request *request = session->request;
	/* A command that perf starts shares perf's standard error, and must keep its terminal. */
	int errors = command || !request->arguments->operands.count ? capture_create() : 0;
	bool ran = command && record_held(words, command, errors, outcome, &request->arena);

	perf_command_add_workload(words, request);
	if (!command) {
		pid_t perf = start_perf(words, (struct launch){ .errors = errors });

		if ((ran = perf > 0))
			*outcome = processes_supervise(perf, 0);
	}
	if (errors) {
		observations->perf_messages = capture_read(errors, &request->arena);
		fputs(observations->perf_messages, stderr);
	}
	return ran;
}

/* ---- The file */

/* With --kcore or --threads perf writes a directory, and its header is in this file. */
static const char *header_path(struct record_request *request)
{
	struct stat status;

	return stat(request->output, &status) == 0 && S_ISDIR(status.st_mode)
		       ? arena_format(&request->arena, "%s/data", request->output)
		       : request->output;
}

/* All zeros if there is no file. */
static struct stat status_of(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 ? status : (struct stat){ 0 };
}

static bool is_untouched(const struct stat *before, const struct stat *now)
{
	return now->st_ino == before->st_ino && now->st_size == before->st_size &&
	       now->st_mtim.tv_sec == before->st_mtim.tv_sec &&
	       now->st_mtim.tv_nsec == before->st_mtim.tv_nsec;
}

/* perf moves an earlier recording aside and creates its own file, before it opens the events. */
static void undo_empty_file(struct record_request *request, const struct stat *before)
{
	const char *old = arena_format(&request->arena, "%s.old", request->output);
	struct stat moved = status_of(old);

	if (unlink(request->output) != 0 && errno != ENOENT)
		return;
	if (before->st_size && is_untouched(before, &moved))
		rename(old, request->output);
}

static void complain_of_perf(int status, const char *consequence)
{
	if (WIFSIGNALED(status))
		complain("perf was ended by signal %d (%s), and %s", WTERMSIG(status),
			 strsignal(WTERMSIG(status)), consequence);
	else
		complain("perf exited with status %d, and %s", WEXITSTATUS(status), consequence);
}

static bool finish_file(struct record_request *request, const struct stat *before,
			const word_list *words, const struct observations *observations,
			int perf_status)
{
	const char *path = header_path(request);
	struct stat now = status_of(path);
	struct header header;
	struct error error;

	if (!now.st_size || is_untouched(before, &now)) {
		if (!is_untouched(before, &now))
			undo_empty_file(request, before);
		complain_of_perf(perf_status, "nothing was recorded; to learn more, pass perf's "
					      "message to 'ptinspect explain'");
		return false;
	}

	int fd = open(path, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		complain("%s: cannot add the facts about this machine to the recording: %s", path,
			 strerror(errno));
	else if (!amend_read_header(fd, &header, &error))
		complain_of_perf(perf_status, "did not finish the file");
	else if (!observations_save(observations, words, fd, &header, &error))
		complain("%s: cannot add the facts about this machine to the recording: %s", path,
			 error.message);
	if (fd >= 0)
		close(fd);
	return true;
}

static bool record(const struct session *session)
{
	struct record_request *request = session->request;
	CLEANUP(observations_deinit) struct observations observations = { 0 };
	CLEANUP(word_list_deinit) word_list words = { 0 };
	struct range addresses[MAX_FILTERS] = { 0 };
	struct stat before = status_of(header_path(request));
	struct outcome outcome = { 0 };
	pid_t command = 0;

	if (holds_command(session)) {
		command = command_hold(session->facts, request, addresses);
		if (command < 0)
			return false;
	} else if (session->by_address &&
		   !task_find_addresses(session->facts, request, addresses)) {
		return false;
	}
	write_command(&words, session, addresses);
	observe_start(&observations, request, session->facts, addresses);
	if (!run_perf(session, &words, command, &observations, &outcome))
		return false;
	observe_end(&observations, request, session->facts, outcome);
	return finish_file(request, &before, &words, &observations, outcome.perf_status);
}

bool session_record(const struct session *session)
{
	signals_block();

	bool recorded = record(session);

	signals_unblock();
	return recorded;
}
