/*
 * Every field of every JSON document: its key, its type, and what --redact does to it. schema.h
 * explains the rows. A test holds man/ptinspect.schema.json, which says what fields mean, to them.
 */
/* clang-format off */

/* Whoever includes this file defines SHAPE, SCHEMA_ROW, OTHER_FIELDS and BARE_KEY. */
#define FIELD(key, type, ...) SCHEMA_ROW(key, VALUE_NULL, VALUE_##type, NULL, __VA_ARGS__)
#define LIST(key, type, ...) SCHEMA_ROW(key, VALUE_LIST, VALUE_##type, NULL, __VA_ARGS__)
#define MAP(key, type, ...) SCHEMA_ROW(key, VALUE_OBJECT, VALUE_##type, NULL, __VA_ARGS__)
#define OBJECT(key, of, ...) SCHEMA_ROW(key, VALUE_NULL, VALUE_OBJECT, of##_shape, __VA_ARGS__)
#define OBJECT_LIST(key, of, ...) SCHEMA_ROW(key, VALUE_LIST, VALUE_OBJECT, of##_shape, __VA_ARGS__)
#define OBJECT_MAP(key, of, ...) \
	SCHEMA_ROW(key, VALUE_OBJECT, VALUE_OBJECT, of##_shape, __VA_ARGS__)
#define VALUE_ANY VALUE_NULL

/* ---- report */

SHAPE(report,
	FIELD(schema, INTEGER) FIELD(rules_revision, COUNT) MAP(records, COUNT) FIELD(passed, BOOL)
	FIELD(redacted, BOOL)
	FIELD(tool_version, TEXT, PRIVATE_NOT)
	OBJECT(file, report_file)
	FIELD(verdict, TEXT, PRIVATE_NOT)
	FIELD(headline, TEXT, PRIVATE_NOT)
	OBJECT(workload, report_workload)
	OBJECT_LIST(stages, report_stage)
	OBJECT_LIST(findings, finding)
	LIST(rules, TEXT, PRIVATE_NOT)
	OBJECT(trace, trace)
	OBJECT_LIST(filters, filter)
	OBJECT_LIST(events, event)
	OBJECT(host, host)
	OBJECT_LIST(bpf_programs, report_bpf_program)
	OBJECT(flow, flow)
	OBJECT_LIST(binaries, binary)
	OBJECT_LIST(expectations, expectation))

SHAPE(report_file,
	FIELD(shrunk, BOOL) FIELD(redacted, BOOL) FIELD(size, BYTES)
	FIELD(path, TEXT, PRIVATE_PATH)
	FIELD(layout, TEXT, PRIVATE_NOT)
	FIELD(byte_order, TEXT, PRIVATE_NOT)
	LIST(features, TEXT, PRIVATE_NOT))

SHAPE(report_workload,
	FIELD(exit_status, INTEGER) FIELD(signal, INTEGER) FIELD(interrupted, BOOL))

SHAPE(report_stage,
	FIELD(id, TEXT, PRIVATE_NOT)
	FIELD(state, TEXT, PRIVATE_NOT)
	FIELD(text, TEXT, PRIVATE_SENTENCE))

SHAPE(finding,
	FIELD(count, COUNT) FIELD(cause, BOOL) FIELD(candidate, BOOL) FIELD(routine, BOOL)
	FIELD(confirmable, BOOL) FIELD(explains_stops, BOOL) FIELD(fails, BOOL) FIELD(run, TEXT)
	FIELD(id, TEXT, PRIVATE_NOT)
	FIELD(severity, TEXT, PRIVATE_NOT)
	FIELD(certainty, TEXT, PRIVATE_NOT)
	FIELD(message, TEXT, PRIVATE_SENTENCE)
	OBJECT_LIST(evidence, finding_evidence)
	FIELD(advice, TEXT, PRIVATE_SENTENCE)
	LIST(commands, TEXT, PRIVATE_SENTENCE)
	FIELD(stage, TEXT, PRIVATE_NOT)
	FIELD(explained_by, TEXT, PRIVATE_NOT))

SHAPE(finding_evidence,
	FIELD(offset, INTEGER)
	FIELD(text, TEXT, PRIVATE_SENTENCE))

SHAPE(trace,
	FIELD(per_cpu, BOOL) FIELD(bytes, BYTES) FIELD(branches, COUNT) MAP(packets, COUNT)
	FIELD(kind, TEXT, PRIVATE_NOT)
	FIELD(title, TEXT, PRIVATE_NOT)
	FIELD(mode, TEXT, PRIVATE_NOT)
	OBJECT(undecoded, undecoded)
	OBJECT(classes, classes)
	MAP(packet_classes, TEXT, PRIVATE_NOT)
	OBJECT_LIST(streams, stream)
	OBJECT(timeline, trace_timeline)
	OBJECT_LIST(cpus, trace_cpu))

SHAPE(undecoded,
	FIELD(before_sync, BYTES) FIELD(skipped, BYTES) FIELD(overlap, BYTES) FIELD(framing, BYTES)
	FIELD(cut_off, BYTES))

SHAPE(classes,
	FIELD(flow, COUNT) FIELD(data, COUNT) FIELD(timing, COUNT) FIELD(context, COUNT)
	FIELD(sync, COUNT) FIELD(pad, COUNT) FIELD(other, COUNT))

SHAPE(stream,
	FIELD(cpu, INTEGER) FIELD(tid, INTEGER) FIELD(trace_id, INTEGER) FIELD(bytes, BYTES)
	FIELD(decoded, BYTES) FIELD(snapshots, COUNT) MAP(packets, COUNT)
	FIELD(kind, TEXT, PRIVATE_NOT)
	OBJECT(undecoded, undecoded)
	OBJECT_LIST(snapshot_spans, stream_snapshot_span)
	OBJECT(classes, classes))

SHAPE(stream_snapshot_span,
	FIELD(offset, INTEGER) FIELD(start, TIME) FIELD(end, TIME) FIELD(continues, BOOL)
	FIELD(gap, TIME))

SHAPE(trace_timeline,
	FIELD(start, TIME, PRIVATE_NOT)
	FIELD(step, TIME, PRIVATE_NOT)
	OBJECT_LIST(lanes, trace_timeline_lane))

SHAPE(trace_timeline_lane,
	FIELD(cpu, INTEGER) FIELD(tid, INTEGER)
	FIELD(cells, TEXT, PRIVATE_NOT))

SHAPE(trace_cpu,
	FIELD(cpu, INTEGER) FIELD(trace_id, INTEGER) FIELD(user_flow, COUNT)
	FIELD(kernel_flow, COUNT)
	FIELD(kind, TEXT, PRIVATE_NOT)
	FIELD(format, TEXT, PRIVATE_NOT)
	FIELD(context_ids_asked, TEXT, PRIVATE_NOT)
	FIELD(context_ids_seen, TEXT, PRIVATE_NOT))

SHAPE(filter,
	FIELD(size, BYTES) FIELD(inode, HEX) FIELD(inode_after, HEX)
	FIELD(typed, TEXT, PRIVATE_TERMS)
	FIELD(resolved, TEXT, PRIVATE_TERMS)
	FIELD(action, TEXT, PRIVATE_NOT)
	FIELD(offset, HEX, PRIVATE_ADDRESS)
	FIELD(path, TEXT, PRIVATE_PATH)
	FIELD(filesystem, TEXT, PRIVATE_TERMS)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(mapped_path, TEXT, PRIVATE_PATH)
	OBJECT_LIST(mappings, filter_mapping)
	OBJECT_LIST(ranges, filter_range)
	OBJECT_LIST(file_mappings, filter_file_mapping))

SHAPE(filter_mapping,
	FIELD(pid, INTEGER) FIELD(size, BYTES)
	FIELD(start, HEX, PRIVATE_POINTER)
	FIELD(offset, HEX, PRIVATE_ADDRESS))

SHAPE(filter_range,
	FIELD(pid, INTEGER) FIELD(size, BYTES) FIELD(misplaced, BOOL)
	FIELD(start, HEX, PRIVATE_POINTER)
	FIELD(offset, HEX, PRIVATE_ADDRESS))

SHAPE(filter_file_mapping,
	FIELD(size, BYTES)
	FIELD(offset, HEX, PRIVATE_ADDRESS))

SHAPE(event,
	FIELD(traces, BOOL) FIELD(samples, COUNT)
	FIELD(name, TEXT, PRIVATE_TERMS)
	FIELD(settings, TEXT, PRIVATE_NOT)
	LIST(words, TEXT, PRIVATE_NOT)
	OBJECT(attr, attr))

SHAPE(attr,
	FIELD(type, INTEGER) FIELD(size, INTEGER) FIELD(sample_period, COUNT)
	FIELD(sample_freq, COUNT) FIELD(disabled, BOOL) FIELD(inherit, BOOL) FIELD(pinned, BOOL)
	FIELD(exclusive, BOOL) FIELD(exclude_user, BOOL) FIELD(exclude_kernel, BOOL)
	FIELD(exclude_hv, BOOL) FIELD(exclude_idle, BOOL) FIELD(mmap, BOOL) FIELD(comm, BOOL)
	FIELD(freq, BOOL) FIELD(inherit_stat, BOOL) FIELD(enable_on_exec, BOOL) FIELD(task, BOOL)
	FIELD(watermark, BOOL) FIELD(mmap_data, BOOL) FIELD(sample_id_all, BOOL)
	FIELD(exclude_host, BOOL) FIELD(exclude_guest, BOOL) FIELD(exclude_callchain_kernel, BOOL)
	FIELD(exclude_callchain_user, BOOL) FIELD(mmap2, BOOL) FIELD(comm_exec, BOOL)
	FIELD(use_clockid, BOOL) FIELD(context_switch, BOOL) FIELD(write_backward, BOOL)
	FIELD(namespaces, BOOL) FIELD(ksymbol, BOOL) FIELD(bpf_event, BOOL) FIELD(aux_output, BOOL)
	FIELD(cgroup, BOOL) FIELD(text_poke, BOOL) FIELD(build_id, BOOL) FIELD(inherit_thread, BOOL)
	FIELD(remove_on_exec, BOOL) FIELD(sigtrap, BOOL) FIELD(defer_callchain, BOOL)
	FIELD(defer_output, BOOL) FIELD(precise_ip, INTEGER) FIELD(wakeup_events, COUNT)
	FIELD(wakeup_watermark, BYTES) FIELD(bp_type, INTEGER) FIELD(sample_stack_user, BYTES)
	FIELD(clockid, INTEGER) FIELD(aux_watermark, BYTES) FIELD(sample_max_stack, COUNT)
	FIELD(aux_sample_size, BYTES) FIELD(aux_start_paused, BOOL) FIELD(aux_pause, BOOL)
	FIELD(aux_resume, BOOL)
	FIELD(config, HEX, PRIVATE_NOT)
	FIELD(sample_type, HEX, PRIVATE_NOT)
	FIELD(read_format, HEX, PRIVATE_NOT)
	FIELD(config1, HEX, PRIVATE_POINTER)
	FIELD(config2, HEX, PRIVATE_POINTER)
	FIELD(branch_sample_type, HEX, PRIVATE_NOT)
	FIELD(sample_regs_user, HEX, PRIVATE_NOT)
	FIELD(sample_regs_intr, HEX, PRIVATE_NOT)
	FIELD(sig_data, HEX, PRIVATE_POINTER)
	FIELD(config3, HEX, PRIVATE_POINTER)
	FIELD(config4, HEX, PRIVATE_POINTER))

SHAPE(host,
	FIELD(cpus_available, COUNT) FIELD(cpus_online, COUNT) FIELD(memory, BYTES)
	FIELD(auxtrace_index_entries, COUNT) FIELD(directory_version, INTEGER)
	FIELD(elf_machine, INTEGER) FIELD(cache_line_size, BYTES)
	FIELD(hostname, TEXT, PRIVATE_HOST)
	FIELD(kernel, TEXT, PRIVATE_VERSION)
	FIELD(arch, TEXT, PRIVATE_VERSION)
	FIELD(perf_version, TEXT, PRIVATE_VERSION)
	FIELD(cpuid, TEXT, PRIVATE_VERSION)
	LIST(cmdline, TEXT, PRIVATE_COMMAND)
	FIELD(perf_event_paranoid, INTEGER, PRIVATE_NOT)
	FIELD(perf_messages, TEXT, PRIVATE_ALL)
	OBJECT(container, host_container)
	OBJECT_LIST(build_ids, host_build_id)
	FIELD(cpudesc, TEXT, PRIVATE_VERSION)
	FIELD(boot_id, TEXT, PRIVATE_ALL)
	FIELD(elf_flags, HEX, PRIVATE_ALL)
	FIELD(clock_resolution, TIME, PRIVATE_ALL)
	OBJECT_LIST(pmus, host_pmu)
	OBJECT(cpu_topology, host_cpu_topology, PRIVATE_ALL)
	OBJECT_LIST(numa_nodes, host_numa_node, PRIVATE_ALL)
	OBJECT_LIST(caches, host_cache, PRIVATE_ALL)
	OBJECT(sample_time, host_sample_time, PRIVATE_ALL)
	OBJECT(memory_topology, host_memory_topology, PRIVATE_ALL)
	OBJECT_LIST(cpu_pmu_capabilities, capability, PRIVATE_ALL)
	OBJECT_LIST(pmu_capabilities, host_pmu_capability, PRIVATE_ALL)
	OBJECT_LIST(hybrid_pmus, host_hybrid_pmu, PRIVATE_ALL)
	OBJECT(clock, host_clock, PRIVATE_ALL)
	OBJECT_LIST(groups, host_group, PRIVATE_ALL)
	OBJECT(compression, host_compression, PRIVATE_ALL)
	OBJECT(tracing_data, host_tracing_data, PRIVATE_ALL)
	MAP(simpleperf, TEXT, PRIVATE_ALL)
	OBJECT(scheduler_domains, host_scheduler_domains, PRIVATE_ALL)
	OBJECT_LIST(memory_ranges, host_memory_range, PRIVATE_ALL)
	OTHER_FIELDS(PRIVATE_ALL) /* features can bring keys from the file */
)

SHAPE(host_container,
	FIELD(certainty, TEXT, PRIVATE_NOT)
	LIST(signs, TEXT, PRIVATE_SENTENCE))

SHAPE(host_build_id,
	FIELD(path, TEXT, PRIVATE_PATH)
	FIELD(id, TEXT, PRIVATE_ID))

SHAPE(host_pmu,
	FIELD(type, INTEGER)
	FIELD(name, TEXT, PRIVATE_TERMS))

SHAPE(host_cpu_topology,
	LIST(sockets, TEXT) LIST(cores, TEXT) LIST(dies, TEXT)
	OBJECT_LIST(cpus, host_cpu_topology_cpu))

SHAPE(host_cpu_topology_cpu,
	FIELD(core, INTEGER) FIELD(socket, INTEGER) FIELD(die, INTEGER))

SHAPE(host_numa_node,
	FIELD(node, INTEGER) FIELD(memory, BYTES) FIELD(free, BYTES) FIELD(cpus, TEXT))

SHAPE(host_cache,
	FIELD(level, INTEGER) FIELD(line_size, BYTES) FIELD(sets, COUNT) FIELD(ways, COUNT)
	FIELD(type, TEXT) FIELD(size, TEXT) FIELD(cpus, TEXT))

SHAPE(host_sample_time,
	FIELD(first, TIME) FIELD(last, TIME))

SHAPE(host_memory_topology,
	FIELD(version, INTEGER) FIELD(block_size, BYTES)
	OBJECT_LIST(nodes, host_memory_topology_node))

SHAPE(host_memory_topology_node,
	FIELD(node, INTEGER) FIELD(blocks, COUNT))

SHAPE(capability,
	FIELD(name, TEXT) FIELD(value, TEXT))

SHAPE(host_pmu_capability,
	FIELD(pmu, TEXT)
	OBJECT_LIST(capabilities, capability))

SHAPE(host_hybrid_pmu,
	FIELD(name, TEXT) FIELD(cpus, TEXT))

SHAPE(host_clock,
	FIELD(version, INTEGER) FIELD(id, INTEGER) FIELD(wall_time, TIME) FIELD(time, TIME))

SHAPE(host_group,
	FIELD(name, TEXT) FIELD(leader, INTEGER) FIELD(members, COUNT))

SHAPE(host_compression,
	FIELD(version, INTEGER) FIELD(type, INTEGER) FIELD(level, INTEGER) FIELD(ratio, COUNT)
	FIELD(mmap_size, BYTES))

SHAPE(host_tracing_data,
	FIELD(version, TEXT) FIELD(long_size, BYTES) FIELD(page_size, BYTES))

SHAPE(host_scheduler_domains,
	FIELD(version, INTEGER) FIELD(most_domains, COUNT) LIST(cpus, ANY))

SHAPE(host_memory_range,
	FIELD(base, HEX) FIELD(size, BYTES) FIELD(node, INTEGER) FIELD(local_region, INTEGER)
	FIELD(remote_region, INTEGER))

SHAPE(report_bpf_program,
	FIELD(id, INTEGER) FIELD(name, TEXT)
	FIELD(tag, TEXT, PRIVATE_ID))

/* ---- flow */

SHAPE(flow,
	FIELD(schema, INTEGER) FIELD(redacted, BOOL) FIELD(branches, COUNT) FIELD(followed, SHARE)
	FIELD(total, COUNT) FIELD(row_count, COUNT)
	FIELD(path, TEXT, PRIVATE_PATH)
	FIELD(unit, TEXT, PRIVATE_NOT)
	OBJECT(lower_bound, flow_lower_bound)
	OBJECT_LIST(rows, row)
	OBJECT_LIST(stops, stop)
	LIST(stripped, TEXT, PRIVATE_PATH)
	OBJECT_LIST(last, thread_end)
	OBJECT_LIST(findings, finding)
	LIST(notes, TEXT, PRIVATE_SENTENCE))

SHAPE(flow_lower_bound,
	FIELD(only_losses, BOOL)
	FIELD(why, TEXT, PRIVATE_SENTENCE))

SHAPE(row,
	FIELD(pid, INTEGER) FIELD(tid, INTEGER) FIELD(comm, TEXT) FIELD(cpu, INTEGER)
	FIELD(cgroup, TEXT) FIELD(container, TEXT) FIELD(symbol, TEXT) FIELD(data_source, INTEGER)
	FIELD(samples, COUNT) FIELD(period, COUNT) FIELD(latency, COUNT) FIELD(l1d_miss, COUNT)
	FIELD(llc_miss, COUNT) FIELD(tlb_miss, COUNT) FIELD(branch_miss, COUNT)
	FIELD(targets, COUNT) FIELD(ptwrites, COUNT) FIELD(offset_count, COUNT)
	FIELD(entries, COUNT) FIELD(instructions, COUNT)
	FIELD(event, TEXT, PRIVATE_TERMS)
	FIELD(cgroup_ns, HEX, PRIVATE_NOT)
	FIELD(pid_ns, HEX, PRIVATE_NOT)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(line, TEXT, PRIVATE_PATH)
	FIELD(filter, TEXT, PRIVATE_TERMS)
	FIELD(data_address, HEX, PRIVATE_POINTER)
	FIELD(data_page, HEX, PRIVATE_POINTER)
	OBJECT_LIST(offsets, row)
	FIELD(offset, HEX, PRIVATE_ADDRESS)
	FIELD(address, HEX, PRIVATE_POINTER))

SHAPE(stop,
	FIELD(symbol, TEXT) FIELD(offset, INTEGER) FIELD(count, COUNT) FIELD(branches, COUNT)
	FIELD(share, SHARE)
	FIELD(reason, TEXT, PRIVATE_NOT)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(why, TEXT, PRIVATE_NOT))

SHAPE(thread_end,
	FIELD(pid, INTEGER) FIELD(tid, INTEGER) FIELD(comm, TEXT) FIELD(symbol, TEXT)
	FIELD(time, TIME) FIELD(function, TEXT) FIELD(stopped, BOOL)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(line, TEXT, PRIVATE_PATH)
	OBJECT_LIST(stack, frame)
	OBJECT_LIST(calls, last_call)
	OBJECT_LIST(instructions, instruction)
	OBJECT(interrupted, instruction))

SHAPE(frame,
	FIELD(function, TEXT) FIELD(symbol, TEXT)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(line, TEXT, PRIVATE_PATH)
	FIELD(entered_by, TEXT, PRIVATE_NOT))

SHAPE(last_call,
	FIELD(function, TEXT) FIELD(symbol, TEXT) FIELD(time, TIME) FIELD(then_gap, BOOL)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(line, TEXT, PRIVATE_PATH)
	FIELD(kind, TEXT, PRIVATE_NOT)
	OBJECT(from, last_call_from)
	OBJECT(returns, last_call_returns))

SHAPE(last_call_from,
	FIELD(function, TEXT) FIELD(symbol, TEXT)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(line, TEXT, PRIVATE_PATH))

SHAPE(last_call_returns,
	FIELD(frames, COUNT) FIELD(from, TEXT) FIELD(to, TEXT) FIELD(unwound, BOOL)
	FIELD(time, TIME))

/* Its bytes and its disassembly are the program itself, for which there is no stand-in. */
SHAPE(instruction,
	FIELD(function, TEXT) FIELD(symbol, TEXT) FIELD(taken, BOOL)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(line, TEXT, PRIVATE_PATH)
	FIELD(bytes, TEXT, PRIVATE_ALL)
	FIELD(disassembly, TEXT, PRIVATE_ALL)
	FIELD(then, TEXT, PRIVATE_NOT))

SHAPE(binary,
	LIST(ifuncs, TEXT) LIST(inlined, TEXT)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(id, TEXT, PRIVATE_ID)
	OBJECT_LIST(functions, binary_function))

SHAPE(binary_function,
	FIELD(entries, COUNT) FIELD(named, BOOL)
	FIELD(offset, HEX, PRIVATE_ADDRESS))

SHAPE(expectation,
	FIELD(holds, BOOL) FIELD(actual, ANY)
	FIELD(text, TEXT, PRIVATE_SENTENCE)
	FIELD(undecided, TEXT, PRIVATE_SENTENCE))

/* ---- diff */

SHAPE(diff,
	FIELD(schema, INTEGER) FIELD(redacted, BOOL) FIELD(passed, BOOL)
	FIELD(tool_version, TEXT, PRIVATE_NOT)
	OBJECT(a, report)
	OBJECT(b, report)
	FIELD(verdict, TEXT, PRIVATE_NOT)
	FIELD(headline, TEXT, PRIVATE_SENTENCE)
	OBJECT(gate, diff_gate)
	LIST(reasons, TEXT, PRIVATE_SENTENCE)
	OBJECT_LIST(findings, finding)
	OBJECT_MAP(packets, diff_packet)
	OBJECT(branches, count_pair)
	OBJECT(flow_packets, count_pair)
	OBJECT(samples, count_pair)
	OBJECT_LIST(functions, function_pair)
	OBJECT(divergence, divergence)
	LIST(divergence_notes, TEXT, PRIVATE_SENTENCE)
	OBJECT(parting, diff_parting)
	OBJECT_LIST(uncertain_functions, function_pair)
	OBJECT_LIST(same_functions, function_pair)
	OBJECT_LIST(differences, diff_difference)
	OBJECT_LIST(same, diff_agreement))

SHAPE(diff_gate,
	FIELD(passed, BOOL)
	OBJECT_LIST(findings, finding))

SHAPE(diff_packet,
	FIELD(a, COUNT) FIELD(b, COUNT) FIELD(differs, BOOL)
	FIELD(class, TEXT, PRIVATE_NOT))

SHAPE(count_pair,
	FIELD(a, COUNT) FIELD(b, COUNT) FIELD(differs, BOOL))

SHAPE(function_pair,
	FIELD(symbol, TEXT) FIELD(a, COUNT) FIELD(b, COUNT) FIELD(differs, BOOL)
	FIELD(dso, TEXT, PRIVATE_PATH))

SHAPE(divergence,
	FIELD(function, TEXT) FIELD(symbol, TEXT) FIELD(common_branches, COUNT)
	FIELD(compared_threads, COUNT) FIELD(parted_threads, COUNT)
	FIELD(kind, TEXT, PRIVATE_NOT)
	FIELD(certainty, TEXT, PRIVATE_NOT)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(line, TEXT, PRIVATE_PATH)
	OBJECT_LIST(stack, frame)
	OBJECT(a, divergent_thread)
	OBJECT(b, divergent_thread))

SHAPE(divergent_thread,
	FIELD(pid, INTEGER) FIELD(tid, INTEGER) FIELD(function, TEXT) FIELD(symbol, TEXT)
	FIELD(ended, BOOL) FIELD(next_call, TEXT)
	FIELD(dso, TEXT, PRIVATE_PATH)
	FIELD(address, HEX, PRIVATE_POINTER)
	FIELD(line, TEXT, PRIVATE_PATH)
	FIELD(came_from, TEXT, PRIVATE_PATH))

SHAPE(diff_parting,
	FIELD(stage, TEXT, PRIVATE_NOT)
	FIELD(a, TEXT, PRIVATE_NOT)
	FIELD(b, TEXT, PRIVATE_NOT))

SHAPE(diff_difference,
	FIELD(field, TEXT) FIELD(a, ANY) FIELD(b, ANY) FIELD(matters, BOOL))

SHAPE(diff_agreement,
	FIELD(field, TEXT) FIELD(value, ANY))

/* ---- samples and targets */

SHAPE(breakdown,
	FIELD(redacted, BOOL) FIELD(schema, INTEGER) FIELD(total, COUNT) FIELD(period, COUNT)
	FIELD(row_count, COUNT)
	FIELD(path, TEXT, PRIVATE_PATH)
	FIELD(unit, TEXT, PRIVATE_NOT)
	OBJECT(costs, row)
	FIELD(sort, TEXT, PRIVATE_NOT)
	OBJECT_LIST(events, breakdown_event)
	OBJECT(ptwrites, breakdown_ptwrites)
	OBJECT_LIST(rows, row)
	OBJECT_LIST(findings, finding)
	LIST(notes, TEXT, PRIVATE_SENTENCE))

SHAPE(breakdown_event,
	FIELD(total, COUNT) FIELD(period, COUNT) FIELD(row_count, COUNT)
	FIELD(event, TEXT, PRIVATE_TERMS)
	OBJECT(costs, row)
	FIELD(sort, TEXT, PRIVATE_NOT)
	OBJECT_LIST(rows, row))

SHAPE(breakdown_ptwrites,
	FIELD(total, COUNT) FIELD(row_count, COUNT)
	FIELD(unit, TEXT, PRIVATE_NOT)
	OBJECT_LIST(rows, row))

/* ---- calls */

SHAPE(calls,
	FIELD(schema, INTEGER) FIELD(redacted, BOOL) FIELD(total, COUNT) FIELD(total_time, TIME)
	FIELD(total_switched_out, TIME) FIELD(clock_step, TIME) FIELD(start, TIME) FIELD(end, TIME)
	FIELD(symbol, TEXT) FIELD(branches, COUNT) FIELD(followed, SHARE) FIELD(stack_count, COUNT)
	FIELD(ordered_count, COUNT)
	FIELD(path, TEXT, PRIVATE_PATH)
	FIELD(weight, TEXT, PRIVATE_NOT)
	OBJECT_LIST(stops, stop)
	OBJECT_LIST(findings, finding)
	LIST(notes, TEXT, PRIVATE_SENTENCE)
	OBJECT_LIST(stacks, calls_stack)
	OBJECT_LIST(ordered, ordered_call)
	OBJECT_LIST(slowest, slow_call)
	OBJECT(spread, calls_spread))

SHAPE(calls_stack,
	LIST(stack, TEXT) FIELD(dso, TEXT) FIELD(calls, COUNT) FIELD(instructions, COUNT)
	FIELD(time, TIME) FIELD(switched_out, TIME) FIELD(total_instructions, COUNT)
	FIELD(total_time, TIME) FIELD(total_switched_out, TIME) FIELD(untraced, BOOL))

SHAPE(ordered_call,
	FIELD(symbol, TEXT) FIELD(dso, TEXT) FIELD(depth, COUNT) FIELD(pid, INTEGER)
	FIELD(tid, INTEGER) FIELD(start, TIME) FIELD(duration, TIME) FIELD(switched_out, TIME)
	FIELD(instructions, COUNT) FIELD(whole, BOOL) FIELD(unwound, BOOL))

SHAPE(slow_call,
	LIST(stack, TEXT) FIELD(pid, INTEGER) FIELD(tid, INTEGER) FIELD(start, TIME)
	FIELD(duration, TIME) FIELD(switched_out, TIME) FIELD(instructions, COUNT)
	FIELD(whole, BOOL))

SHAPE(calls_spread,
	FIELD(calls, COUNT) FIELD(partial, COUNT) FIELD(min, ANY) FIELD(median, ANY) FIELD(p90, ANY)
	FIELD(p99, ANY) FIELD(max, ANY) FIELD(mean, ANY))

/* ---- shrink */

SHAPE(shrink,
	FIELD(schema, INTEGER) FIELD(followed, BOOL) FIELD(redacted, BOOL)
	FIELD(tool_version, TEXT, PRIVATE_NOT)
	FIELD(path, TEXT, PRIVATE_PATH)
	FIELD(output, TEXT, PRIVATE_PATH)
	FIELD(layout, TEXT, PRIVATE_NOT)
	FIELD(verdict, TEXT, PRIVATE_NOT)
	OBJECT_LIST(findings, shrink_finding)
	OBJECT(size, kept)
	OBJECT(trace_bytes, kept)
	OBJECT(streams, kept)
	OBJECT_MAP(records, kept)
	LIST(dropped_features, TEXT, PRIVATE_NOT)
	LIST(still_shown, TEXT, PRIVATE_SENTENCE))

SHAPE(shrink_finding,
	FIELD(id, TEXT, PRIVATE_NOT)
	FIELD(severity, TEXT, PRIVATE_NOT)
	FIELD(certainty, TEXT, PRIVATE_NOT))

SHAPE(kept,
	FIELD(original, COUNT) FIELD(kept, COUNT))

/* ---- bpf */

SHAPE(bpf,
	FIELD(schema, INTEGER) FIELD(path, TEXT) FIELD(c, TEXT)
	OBJECT_LIST(programs, bpf_program)
	OBJECT_LIST(btf, bpf_btf)
	OBJECT_LIST(findings, finding))

SHAPE(bpf_program,
	FIELD(id, INTEGER) FIELD(name, TEXT) FIELD(tag, TEXT) FIELD(type, TEXT) FIELD(uid, INTEGER)
	FIELD(btf_id, INTEGER) FIELD(func_info, COUNT) FIELD(line_info, COUNT)
	FIELD(btf_saved, BOOL) FIELD(load_time, TIME) FIELD(load_pid, INTEGER) FIELD(unloaded, BOOL)
	FIELD(unload_time, TIME) FIELD(samples, COUNT)
	OBJECT_LIST(functions, bpf_program_function)
	OBJECT_LIST(metadata, bpf_program_metadata)
	OBJECT_LIST(lines, bpf_program_line))

SHAPE(bpf_program_function,
	FIELD(name, TEXT) FIELD(address, HEX) FIELD(size, BYTES) FIELD(prototype, TEXT)
	FIELD(symbol, TEXT) FIELD(samples, COUNT))

SHAPE(bpf_program_metadata,
	FIELD(key, TEXT) FIELD(value, TEXT))

SHAPE(bpf_program_line,
	FIELD(address, HEX) FIELD(instruction, INTEGER) FIELD(file, TEXT) FIELD(line, INTEGER)
	FIELD(column, INTEGER) FIELD(source, TEXT))

SHAPE(bpf_btf,
	FIELD(id, INTEGER) FIELD(size, BYTES) FIELD(types, COUNT))

/* ---- probe */

SHAPE(probe,
	FIELD(redacted, BOOL) FIELD(schema, INTEGER) FIELD(passed, BOOL) FIELD(event_opens, BOOL)
	FIELD(tool_version, TEXT, PRIVATE_NOT)
	FIELD(headline, TEXT, PRIVATE_NOT)
	OBJECT_LIST(findings, finding)
	OBJECT(machine, probe_machine)
	FIELD(event, TEXT, PRIVATE_TERMS)
	OBJECT_LIST(filters, probe_filter)
	FIELD(filter, TEXT, PRIVATE_TERMS)
	FIELD(command, TEXT, PRIVATE_SENTENCE))

SHAPE(probe_machine,
	FIELD(virtual, BOOL) FIELD(perf_event_paranoid, INTEGER) FIELD(kptr_restrict, INTEGER)
	FIELD(perfmon, BOOL) FIELD(root_pid_ns, BOOL) FIELD(root_user_ns, BOOL)
	FIELD(kernel, TEXT, PRIVATE_VERSION)
	FIELD(cpu_vendor, TEXT, PRIVATE_VERSION)
	OBJECT(pmu, probe_machine_pmu)
	FIELD(capabilities, HEX, PRIVATE_NOT)
	FIELD(pid_ns, HEX, PRIVATE_NOT))

SHAPE(probe_machine_pmu,
	FIELD(present, BOOL) FIELD(type, INTEGER) FIELD(address_ranges, COUNT)
	FIELD(comparator_pairs, COUNT) FIELD(min_interval, COUNT)
	FIELD(name, TEXT, PRIVATE_NOT))

SHAPE(probe_filter,
	FIELD(size, BYTES) FIELD(path, TEXT) FIELD(binds, BOOL)
	FIELD(typed, TEXT, PRIVATE_TERMS)
	FIELD(resolved, TEXT, PRIVATE_TERMS)
	FIELD(action, TEXT, PRIVATE_NOT)
	FIELD(offset, HEX, PRIVATE_ADDRESS)
	FIELD(filesystem, TEXT, PRIVATE_TERMS)
	FIELD(unreadable, TEXT, PRIVATE_NOT)
	OBJECT_LIST(segments, probe_filter_segment))

SHAPE(probe_filter_segment,
	FIELD(size, BYTES)
	FIELD(offset, HEX, PRIVATE_NOT)
	FIELD(address, HEX, PRIVATE_ADDRESS))

/* ---- extract */

SHAPE(extract,
	FIELD(schema, INTEGER) FIELD(directory, TEXT) LIST(ptdump_options, TEXT)
	OBJECT_LIST(findings, finding)
	OBJECT_LIST(files, extract_file))

SHAPE(extract_file,
	FIELD(path, TEXT) FIELD(kind, TEXT) FIELD(cpu, INTEGER) FIELD(tid, INTEGER)
	FIELD(trace_id, INTEGER) FIELD(bytes, BYTES) FIELD(pieces, COUNT) FIELD(pieces_path, TEXT)
	FIELD(command, TEXT)
	OBJECT(follow, extract_file_follow))

SHAPE(extract_file_follow,
	FIELD(command, TEXT) FIELD(images_found, COUNT) FIELD(incomplete, BOOL) LIST(missing, TEXT))

/* ---- dump */

SHAPE(dump,
	FIELD(kind, TEXT) FIELD(name, TEXT) FIELD(offset, INTEGER) FIELD(size, BYTES)
	MAP(origin, ANY) MAP(fields, ANY))

/* ---- explain */

SHAPE(explain,
	FIELD(schema, INTEGER)
	OBJECT_LIST(rules, explain_rule))

SHAPE(explain_rule,
	FIELD(id, TEXT) FIELD(section, TEXT) FIELD(severity, TEXT) FIELD(title, TEXT)
	FIELD(cause, TEXT) FIELD(recognised, TEXT) FIELD(look_alikes, TEXT)
	LIST(perf_messages, TEXT) FIELD(fix, TEXT))

/* ---- What the schema leaves out */

/* Of the flame graph in a diff, which only HTML shows. */
SHAPE(compared_frame,
	FIELD(function, TEXT) FIELD(depth, COUNT) FIELD(a, COUNT) FIELD(b, COUNT)
	FIELD(calls_a, COUNT) FIELD(calls_b, COUNT)
	FIELD(dso, TEXT, PRIVATE_PATH))

/* Keys that only pages read. */
BARE_KEY(flame_graph) BARE_KEY(kernel_version) BARE_KEY(left_out) BARE_KEY(recursion) BARE_KEY(tree)

/* Keys inside the `origin` and `fields` of dump's lines, which vary with what is listed. */
BARE_KEY(aborted) BARE_KEY(attr_size) BARE_KEY(attrs) BARE_KEY(autonomous) BARE_KEY(bits)
BARE_KEY(block_type) BARE_KEY(compressed) BARE_KEY(cr3) BARE_KEY(ctc) BARE_KEY(cycles)
BARE_KEY(damaged) BARE_KEY(data_type) BARE_KEY(deepest_state) BARE_KEY(domains) BARE_KEY(dso_offset)
BARE_KEY(event_type) BARE_KEY(event_type_info) BARE_KEY(event_types) BARE_KEY(extensions)
BARE_KEY(fast_counter) BARE_KEY(guest) BARE_KEY(hardware) BARE_KEY(has_ip) BARE_KEY(hints)
BARE_KEY(ids) BARE_KEY(in_transaction) BARE_KEY(index) BARE_KEY(interrupt) BARE_KEY(interrupt_flag)
BARE_KEY(ip) BARE_KEY(item_size) BARE_KEY(last_state) BARE_KEY(mask) BARE_KEY(misc)
BARE_KEY(multiple) BARE_KEY(non_root) BARE_KEY(part) BARE_KEY(store) BARE_KEY(sub_state)
BARE_KEY(tid_uncertain) BARE_KEY(triggers) BARE_KEY(tsc) BARE_KEY(value_size) BARE_KEY(vector)

#undef FIELD
#undef LIST
#undef MAP
#undef OBJECT
#undef OBJECT_LIST
#undef OBJECT_MAP
#undef VALUE_ANY
#undef SHAPE
#undef SCHEMA_ROW
#undef OTHER_FIELDS
#undef BARE_KEY
