#include "report/cli/follow.h"

#include "report/cli/messages.h"
#include "report/rules/advice.h"

void following_deinit(struct following *following)
{
	shadow_stacks_deinit(&following->stacks);
	function_table_deinit(&following->functions);
	profile_deinit(&following->profile);
	filters_destroy(following->filters);
	trace_sideband_deinit(&following->sideband);
}

static const char *find_obstacle(const struct facts *facts, struct arena *arena)
{
	const struct tracer_ops *tracer = facts->trace->tracer;

	if (facts->verdict == VERDICT_NO_TRACE)
		return NULL;

	const char *library =
		tracer->missing_flow_decoder ? tracer->missing_flow_decoder(facts->trace) : NULL;

	if (library)
		return arena_format(
			arena, "this ptinspect was built without %s, which it needs to follow %s",
			library, facts->trace->protocol->title);
	if (tracer->driver.is_sampler)
		return arena_format(arena,
				    "%s samples single operations, so there is no control flow to "
				    "follow; ptinspect samples counts them",
				    tracer->name);
	if (!tracer->follow)
		return arena_format(arena, "ptinspect cannot follow this kind of trace (%s)",
				    facts->trace->protocol->title);
	if (facts->verdict == VERDICT_UNKNOWN)
		return why_not_decoded(facts, arena);

	struct recorder recorder = recorder_of_facts(facts, arena);

	if (recorder_has_term(&recorder, "notnt"))
		return "it was recorded with notnt, so it does not say which way branches went; "
		       "record without that term, or use ptinspect targets";
	return why_no_mappings(facts);
}

static bool prepare(struct following *following, const struct arguments *arguments,
		    const struct facts *facts)
{
	struct resolver_options sources = input_code_sources(arguments, facts);
	struct breakdown *breakdown = following->profile.breakdown;
	struct flow *flow = &following->profile.flow;
	struct error error;

	breakdown->counts_entries = breakdown->keys.set & BIT(KEY_SYMBOL);
	if (breakdown->counts_entries && !flow->keeps_edges)
		flow->keeps_edges = FLOW_JUMP_EDGES;
	flow->sideband = &following->sideband;
	flow->keys = breakdown->keys.set;
	flow->filters = following->filters = filters_locate(facts, &following->sideband.setup.info);
	flow->by_address =
		flow->keys & (BIT(KEY_ADDRESS) | BIT(KEY_FILTER)) || facts->options.filter;
	flow->code = code_store_create(facts->recording, &facts->sideband, sources, &error);
	if (!flow->code)
		complain_about_file(sources.vmlinux, &error);
	return flow->code;
}

/* The workers ask for functions while they follow, so the table must be there before. */
static bool prepare_functions(struct following *following, const struct arguments *arguments)
{
	struct breakdown *breakdown = following->profile.breakdown;

	following->profile.flow.functions = &following->functions;
	if (!following->profile.flow.keeps_order)
		return true;
	if (!input_prepare_resolver(arguments, breakdown))
		return false;
	breakdown->resolver.bpf = NULL; /* the second pass reads those programs anew */
	function_table_init(&following->functions, &breakdown->resolver);
	return true;
}

bool follow(struct following *following, const struct arguments *arguments, struct facts *facts)
{
	struct profile *profile = &following->profile;

	if (!input_read_sideband(arguments, facts, &following->sideband,
				 (struct read_plan){ .needs = NEED_BPF }) ||
	    !prepare(following, arguments, facts) || !prepare_functions(following, arguments) ||
	    !input_rewind(facts->path, facts->recording))
		return false;

	struct stream_observer observer = flow_observer(&profile->flow);

	if (!input_read(arguments, facts,
			(struct read_plan){ .needs = NEED_FOR_RULES, .trace.observer = &observer }))
		return false;
	flow_finish(&profile->flow);
	if (profile->flow.ordered && ordered_error(profile->flow.ordered)) {
		complain("cannot keep the order of the trace in a temporary file: %s; set TMPDIR "
			 "to a folder with more room",
			 strerror(ordered_error(profile->flow.ordered)));
		return false;
	}
	following->obstacle = find_obstacle(facts, &profile->arena);
	facts->followed = !following->obstacle;
	if (following->obstacle)
		return true;
	profile->breakdown->resolver.bpf = facts->bpf;
	jumps_init(&profile->breakdown->jumps, &profile->flow);
	if (!input_fill_breakdown(arguments, profile->breakdown,
				  flow_groups_by_keys(&profile->flow)))
		return false;
	profile_finish(profile);
	following->stacks = (struct shadow_stacks){
		.stream = profile->flow.ordered,
		.functions = &following->functions,
		.sideband = &facts->sideband,
		.is_filtered = filters_confine_trace(following->filters),
	};
	return true;
}
