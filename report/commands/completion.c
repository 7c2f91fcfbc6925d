/*
 * ptinspect completion: a script for bash or zsh, written from the commands' own descriptions.
 */
#include "reader/base/text.h"
#include "report/cli/output.h"
#include "report/rules/engine.h"

/* What may stand after an option, or as an operand. */
struct candidates {
	const char *bash; /* each shell's way to offer them, or NULL to list words */
	const char *zsh;
	const char *words; /* "a|b", or NULL for the ids of findings */
};

static const struct candidates anything = { "", " ", NULL };
static const struct candidates files = { "compopt -o default", "_files", NULL };
static const struct candidates directories = { "compopt -o dirnames", "_files -/", NULL };
static const struct candidates finding_ids = { 0 };

#define command_for_each(command, arguments) \
	for (const struct command *const *(command) = (arguments)->all_commands; *(command); \
	     (command)++)

static struct candidates option_candidates(const struct option_spec *option)
{
	if (option->choices)
		return (struct candidates){ .words = option->choices };
	if (option->id == OPT_ALLOW)
		return finding_ids;
	if (string_equals(option->argument, "DIR"))
		return directories;
	return string_equals(option->argument, "FILE") ? files : anything;
}

static struct candidates operand_candidates(const struct command *command)
{
	if (!command->max_operands)
		return anything;
	if (strchr(command->operands, '|'))
		return (struct candidates){ .words = command->operands };
	return strstr(command->operands, "ID") ? finding_ids : files;
}

static void write_words(FILE *out, struct candidates candidates)
{
	if (!candidates.words) {
		for (size_t n = 0; rule_nth(n); n++)
			fprintf(out, "%s%s", n ? " " : "", rule_nth(n)->id);
		return;
	}
	for (const char *c = candidates.words; *c; c++)
		fputc(*c == '|' ? ' ' : *c, out);
}

/* ---- bash */

static void write_bash_offer(FILE *out, struct candidates candidates)
{
	if (candidates.bash) {
		fputs(candidates.bash, out);
	} else {
		fputs("words='", out);
		write_words(out, candidates);
		fputc('\'', out);
	}
	fputs(" ;;\n", out);
}

static void write_bash_command(FILE *out, const struct command *command)
{
	fprintf(out, "\t%s)\n\t\tcase $previous:$word in\n", command->name);
	option_for_each(option, command) {
		if (!option->argument)
			continue;
		fprintf(out, "\t\t--%s:*", option_name(option->id));
		if (option->letter)
			fprintf(out, " | -%c:*", option->letter);
		fputs(") ", out);
		write_bash_offer(out, option_candidates(option));
	}
	fputs("\t\t*:-*) words='--help", out);
	option_for_each(option, command)
		fprintf(out, " --%s", option_name(option->id));
	fputs("' ;;\n\t\t*) ", out);
	write_bash_offer(out, operand_candidates(command));
	fputs("\t\tesac\n\t\t;;\n", out);
}

static void write_bash(FILE *out, const struct arguments *arguments)
{
	fputs("# Made by `ptinspect completion bash`.\n\n"
	      "_ptinspect() {\n"
	      "\tlocal word=$2 previous=$3 command='' words=''\n\n"
	      "\t# bash splits --format=json into three words.\n"
	      "\t[[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
	      "\t[[ $word == = ]] && word=''\n"
	      "\t((COMP_CWORD > 1)) && command=${COMP_WORDS[1]}\n\n"
	      "\tcase $command in\n"
	      "\t'') words='--help --version",
	      out);
	command_for_each(command, arguments)
		fprintf(out, " %s", (*command)->name);
	fputs("' ;;\n", out);
	command_for_each(command, arguments)
		write_bash_command(out, *command);
	fputs("\tesac\n"
	      "\tmapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$word\")\n"
	      "}\n\n"
	      "complete -F _ptinspect ptinspect\n",
	      out);
}

/* ---- zsh */

/*
 * Writes text inside single quotes, and escapes the punctuation that _arguments and _describe treat
 * as syntax.
 */
static void write_zsh_text(FILE *out, const char *text)
{
	for (const char *c = text; *c; c++) {
		if (*c == '\'')
			fputs("'\\''", out);
		else
			fprintf(out, "%s%c", strchr("[]:\\", *c) ? "\\" : "", *c);
	}
}

static void write_zsh_offer(FILE *out, const char *name, struct candidates candidates)
{
	fputc(':', out);
	write_zsh_text(out, name);
	if (candidates.zsh) {
		fprintf(out, ":%s", candidates.zsh);
	} else {
		fputs(":(", out);
		write_words(out, candidates);
		fputc(')', out);
	}
}

static void write_zsh_option(FILE *out, const struct option_spec *option)
{
	const char *joiner = option->argument ? "=" : "";

	if (option->letter)
		fprintf(out, " \\\n\t\t\t'*'{-%c%s,--%s%s}'[", option->letter,
			option->argument ? "+" : "", option_name(option->id), joiner);
	else
		fprintf(out, " \\\n\t\t\t'*--%s%s[", option_name(option->id), joiner);
	write_zsh_text(out, option->help);
	fputc(']', out);
	if (option->argument)
		write_zsh_offer(out, option->argument, option_candidates(option));
	fputc('\'', out);
}

static void write_zsh_command(FILE *out, const struct command *command)
{
	fprintf(out, "\t%s)\n\t\t_arguments -S '--help[show the options]'", command->name);
	option_for_each(option, command)
		write_zsh_option(out, option);
	if (command->max_operands) {
		fputs(" \\\n\t\t\t'*", out);
		write_zsh_offer(out, command->operands, operand_candidates(command));
		fputc('\'', out);
	}
	fputs("\n\t\t;;\n", out);
}

static void write_zsh(FILE *out, const struct arguments *arguments)
{
	fputs("#compdef ptinspect\n"
	      "# Made by `ptinspect completion zsh`.\n\n"
	      "_ptinspect() {\n"
	      "\tlocal -a subcommands=(\n",
	      out);
	command_for_each(command, arguments) {
		fprintf(out, "\t\t'%s:", (*command)->name);
		write_zsh_text(out, (*command)->question);
		fputs("'\n", out);
	}
	fputs("\t)\n\n"
	      "\tif ((CURRENT == 2)); then\n"
	      "\t\t[[ $PREFIX == -* ]] && subcommands=(--help --version)\n"
	      "\t\t_describe command subcommands\n"
	      "\t\treturn\n"
	      "\tfi\n"
	      "\tshift words\n"
	      "\t((CURRENT--))\n"
	      "\tcase $words[1] in\n",
	      out);
	command_for_each(command, arguments)
		write_zsh_command(out, *command);
	fputs("\tesac\n"
	      "}\n\n"
	      "# This file is either loaded from fpath, to complete at once, or sourced.\n"
	      "if [[ $funcstack[1] == _ptinspect ]]; then\n"
	      "\t_ptinspect \"$@\"\n"
	      "else\n"
	      "\tcompdef _ptinspect ptinspect\n"
	      "fi\n",
	      out);
}

static enum status run(const struct arguments *arguments)
{
	const char *shell = arguments->operands.items[0];
	bool for_bash = string_equals(shell, "bash");

	if (!for_bash && !string_equals(shell, "zsh"))
		return usage_error(arguments, "there is completion for bash and zsh, not for '%s'",
				   shell);

	FILE *out = output_open(arguments);

	if (!out)
		return STATUS_TROUBLE;
	if (for_bash)
		write_bash(out, arguments);
	else
		write_zsh(out, arguments);
	return output_close(arguments, out, STATUS_OK);
}

static const struct option_spec options[] = { OPTION_OUTPUT, { 0 } };

const struct command completion_command = {
	.name = "completion",
	.operands = "bash|zsh",
	.question = "How do I get tab completion in bash or zsh?",
	.min_operands = 1,
	.max_operands = 1,
	.options = options,
	.run = run,
};
