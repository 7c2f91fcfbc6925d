/*
 * The OpenCSD adapter: a parser and a range decoder, each for one stream with no frames.
 *
 * The library catches its own exceptions while it takes data, and reports them as bad packets.
 */
#include <opencsd/c_api/opencsd_c_api.h>
#include <pthread.h>

#include "decoder/etm/parser.h"
#include "decoder/etm/ranges.h"

#if OCSD_VER_NUM < 0x010400
#define ETE_PKT_I_ITE 0x09
#endif

#define ETMCR_DATA_ONLY (1U << 20)
#define TRCCONFIGR_NOT_FLOW 0x30706U /* loads, stores, conditions and data */
#define TRCIDR1_VERSION (0xffU << 4)

/* 32-bit Linux keeps modules and the kernel from here up, unless it was built to split lower. */
#define ARM32_KERNEL_START 0xbf000000

/* By the library's type: our kind plus one, which leaves 0 for all that is not a packet. */
static const uint8_t etmv4_kinds[] = {
#define X(symbol, class, traits) [ETM4_PKT_I_##symbol] = ETMV4_##symbol + 1,
	ETMV4_KINDS(X)
#undef X
#define X(symbol, class, traits) [ETE_PKT_I_##symbol] = ETMV4_##symbol + 1,
		ETE_KINDS(X)
#undef X
};

static const uint8_t etmv3_kinds[] = {
#define X(symbol, class, traits) [ETM3_PKT_##symbol] = ETMV3_##symbol + 1,
	ETMV3_KINDS(X)
#undef X
};

#define PTM_PKT_ASYNC PTM_PKT_A_SYNC
#define PTM_PKT_CTXTID PTM_PKT_CONTEXT_ID
#define PTM_PKT_ERET PTM_PKT_EXCEPTION_RET
#define PTM_PKT_ISYNC PTM_PKT_I_SYNC
#define PTM_PKT_WP_UPDATE PTM_PKT_WPOINT_UPDATE

static const uint8_t ptm_kinds[] = {
#define X(symbol, class, traits) [PTM_PKT_##symbol] = PTM_##symbol + 1,
	PTM_KINDS(X)
#undef X
};

/* ---- Trees, each of which holds one decoder */

/* The library lists its trees in globals, and has no lock of its own. */
static pthread_mutex_t trees_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t logger_once = PTHREAD_ONCE_INIT;

/* Otherwise it saves each error in another global, from whichever thread met it. */
static void silence_logger(void)
{
	ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
}

/* Callbacks cannot be attached to an ETE decoder, but ETMv4's does the same at ETE's version. */
static ocsd_err_t add_etmv4(dcd_tree_handle_t tree, const struct etm_unit *unit, int flags,
			    unsigned char *channel)
{
	const struct etm_registers *registers = &unit->registers;
	bool is_ete = unit->protocol == &ete_protocol;
	/* A later version would let in kinds that ETMv4's table lacks. */
	uint32_t version = (uint32_t)min_u64(etm_unit_version(unit), is_ete ? 0x5f : 0x4f);
	ocsd_etmv4_cfg config = {
		.reg_idr0 = registers->idr0,
		.reg_idr1 = (registers->idr1 & ~TRCIDR1_VERSION) | version << 4,
		.reg_idr2 = registers->idr2,
		.reg_idr8 = registers->idr8,
		.reg_configr = registers->config,
		.arch_ver = ARCH_AA64, /* with less, it passes over RETAA and the like */
		.core_prof = profile_CortexA,
	};

	if (flags == OCSD_CREATE_FLG_FULL_DECODER) {
		config.reg_configr &= ~TRCCONFIGR_NOT_FLOW; /* it refuses these */
		config.reg_idr8 = (uint32_t)min_u64(config.reg_idr8, MAX_SPECULATION);
	}
	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &config, channel);
}

/* Linux never traces data alone, and in that mode the library reads past a short I-sync. */
static ocsd_err_t add_etmv3(dcd_tree_handle_t tree, const struct etm_registers *registers,
			    int flags, unsigned char *channel)
{
	ocsd_etmv3_cfg config = {
		.reg_idr = registers->idr,
		.reg_ctrl = registers->config & ~ETMCR_DATA_ONLY,
		.reg_ccer = registers->ccer,
		.arch_ver = ARCH_V7,
		.core_prof = profile_CortexA,
	};

	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV3, flags, &config, channel);
}

static ocsd_err_t add_ptm(dcd_tree_handle_t tree, const struct etm_registers *registers, int flags,
			  unsigned char *channel)
{
	ocsd_ptm_cfg config = {
		.reg_idr = registers->idr,
		.reg_ctrl = registers->config,
		.reg_ccer = registers->ccer,
		.arch_ver = ARCH_V7,
		.core_prof = profile_CortexA,
	};

	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_PTM, flags, &config, channel);
}

static void tree_destroy(dcd_tree_handle_t tree)
{
	pthread_mutex_lock(&trees_lock);
	ocsd_destroy_dcd_tree(tree);
	pthread_mutex_unlock(&trees_lock);
}

/* Is called with the lock held, once the tree has its decoder. */
typedef ocsd_err_t tree_connector(dcd_tree_handle_t tree, unsigned char channel, void *context);

static dcd_tree_handle_t tree_create(const struct etm_unit *unit, int flags,
				     tree_connector *connect, void *context)
{
	unsigned char channel;
	ocsd_err_t error;

	pthread_once(&logger_once, silence_logger);
	pthread_mutex_lock(&trees_lock);

	dcd_tree_handle_t tree = alloc_checked(ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0));

	if (unit->protocol == &etmv3_protocol)
		error = add_etmv3(tree, &unit->registers, flags, &channel);
	else if (unit->protocol == &ptm_protocol)
		error = add_ptm(tree, &unit->registers, flags, &channel);
	else
		error = add_etmv4(tree, unit, flags, &channel);
	error = error ?: connect(tree, channel, context);
	pthread_mutex_unlock(&trees_lock);
	if (!error)
		return tree;
	tree_destroy(tree);
	return NULL;
}

/* Every index is 0, since the library's have only 32 bits. We add up the packets' sizes instead. */
static bool tree_feed(dcd_tree_handle_t tree, const uint8_t *bytes, size_t size)
{
	uint32_t taken = 0;
	ocsd_datapath_resp_t response =
		ocsd_dt_process_data(tree, OCSD_OP_DATA, 0, (uint32_t)size, bytes, &taken);

	return OCSD_DATA_RESP_IS_CONT(response) && taken == size;
}

/* A reset alone would leave a partial packet in the PTM decoder, and drop ETMv3's last range. */
static void tree_reset(dcd_tree_handle_t tree)
{
	ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL);
	ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}

/* ---- The parser */

struct opencsd_parser {
	struct etm_parser base;
	dcd_tree_handle_t tree;
	const struct etm_unit *unit;
	struct etm_packet_sink *sink;
};

static unsigned int kind_of(const struct etm_protocol *protocol, unsigned int type)
{
	unsigned int entry;

	if (protocol == &etmv3_protocol)
		entry = type < ARRAY_SIZE(etmv3_kinds) ? etmv3_kinds[type] : 0;
	else if (protocol == &ptm_protocol)
		entry = type < ARRAY_SIZE(ptm_kinds) ? ptm_kinds[type] : 0;
	else
		entry = type < ARRAY_SIZE(etmv4_kinds) ? etmv4_kinds[type] : 0;
	return entry ? entry - 1 : ETM_BAD_PACKET;
}

static int64_t branches_of(const struct etm_unit *unit, unsigned int kind, const void *parsed);

/* Each protocol's packet begins with its type. */
static void on_packet(const void *context, ocsd_datapath_op_t operation,
		      UNUSED ocsd_trc_index_t index, const void *packet, uint32_t size,
		      const uint8_t *bytes)
{
	const struct opencsd_parser *parser = context;

	if (operation != OCSD_OP_DATA)
		return;

	unsigned int kind = kind_of(parser->unit->protocol, *(const unsigned int *)packet);

	if (parser->sink->packet(parser->sink, kind, bytes, size, packet) != ETM_NO_PACKETS)
		*parser->sink->branches += branches_of(parser->unit, kind, packet);
}

static ocsd_err_t connect_parser(dcd_tree_handle_t tree, unsigned char channel, void *parser)
{
	return ocsd_dt_attach_packet_callback(tree, channel, OCSD_C_API_CB_PKT_MON,
					      (void *)on_packet, parser);
}

static bool feed(struct etm_parser *base, const uint8_t *bytes, size_t size)
{
	return tree_feed(container_of(base, struct opencsd_parser, base)->tree, bytes, size);
}

static void reset(struct etm_parser *base)
{
	tree_reset(container_of(base, struct opencsd_parser, base)->tree);
}

static void destroy(struct etm_parser *base)
{
	struct opencsd_parser *parser = container_of(base, struct opencsd_parser, base);

	tree_destroy(parser->tree);
	free(parser);
}

static struct etm_fields etmv4_fields(const struct etm_unit *unit, const ocsd_etmv4_i_pkt *packet)
{
	const etmv4_context_t *context = &packet->context;
	struct etm_fields fields = { .has_address = true, .address = packet->v_addr.val };
	bool in_vmid = etm_unit_context_source(unit) == ETM_CONTEXTIDR_EL2;

	if (packet->pkt_valid.bits.context_valid && !context->SF)
		fields.address = (uint32_t)fields.address;
	fields.atoms = etmv4_is_source_address(kind_of(unit->protocol, packet->type))
			       ? 1
			       : packet->atom.num;
	if (!context->updated)
		return fields;
	fields.is_context = true;
	fields.is_aarch32 = !context->SF;
	fields.level = context->EL ? ETM_LEVEL_KERNEL : ETM_LEVEL_USER;
	fields.has_any_id = context->updated_c || (in_vmid && context->updated_v);
	fields.has_context_id = in_vmid ? context->updated_v : context->updated_c;
	fields.context_id = in_vmid ? context->VMID : context->ctxtID;
	return fields;
}

/* These protocols do not give the privilege level, so the address has to stand for it. */
static struct etm_fields arm32_fields(const ocsd_pkt_vaddr *address)
{
	uint32_t value = (uint32_t)address->val;

	if (address->valid_bits < 32)
		return (struct etm_fields){ 0 };
	return (struct etm_fields){
		.has_address = true,
		.address = value,
		.level = value >= ARM32_KERNEL_START ? ETM_LEVEL_KERNEL : ETM_LEVEL_USER,
	};
}

static struct etm_fields etmv3_fields(const ocsd_etmv3_pkt *packet)
{
	struct etm_fields fields = arm32_fields(&packet->addr);
	bool is_sync = packet->type == ETM3_PKT_I_SYNC || packet->type == ETM3_PKT_I_SYNC_CYCLE;

	fields.atoms = packet->type == ETM3_PKT_P_HDR ? packet->atom.num : 0;
	fields.cancels = packet->type == ETM3_PKT_BRANCH_ADDRESS && packet->exception.bits.cancel;
	fields.is_context = is_sync || packet->type == ETM3_PKT_CONTEXT_ID;
	fields.has_any_id = fields.has_context_id = fields.is_context && packet->context.updated_c;
	fields.context_id = packet->context.ctxtID;
	fields.in_java_state =
		packet->curr_isa == ocsd_isa_jazelle || packet->curr_isa == ocsd_isa_tee;
	fields.after_overflow =
		is_sync && packet->isync_info.reason == iSync_TraceRestartAfterOverflow;
	return fields;
}

static struct etm_fields ptm_fields(const ocsd_ptm_pkt *packet)
{
	struct etm_fields fields = arm32_fields(&packet->addr);
	bool is_sync = packet->type == PTM_PKT_I_SYNC;

	fields.atoms = packet->type == PTM_PKT_ATOM ? packet->atom.num : 0;
	if (packet->type == PTM_PKT_BRANCH_ADDRESS) /* which implies a taken one */
		fields.atoms = !packet->exception.bits.present;
	fields.is_context = is_sync || packet->type == PTM_PKT_CONTEXT_ID;
	fields.has_any_id = fields.has_context_id = fields.is_context && packet->context.updated_c;
	fields.context_id = packet->context.ctxtID;
	fields.after_overflow = is_sync && packet->i_sync_reason == iSync_TraceRestartAfterOverflow;
	return fields;
}

static void read_fields(const struct etm_unit *unit, const void *parsed, struct etm_fields *fields)
{
	if (unit->protocol == &etmv3_protocol)
		*fields = etmv3_fields(parsed);
	else
		*fields = unit->protocol == &ptm_protocol ? ptm_fields(parsed)
							  : etmv4_fields(unit, parsed);
}

static int64_t branches_of(const struct etm_unit *unit, unsigned int kind, const void *parsed)
{
	const ocsd_etmv4_i_pkt *packet = parsed;
	struct etm_fields fields;

	read_fields(unit, parsed, &fields);
	if (!etm_is_v4_or_later(unit->protocol))
		return fields.atoms - (kind == (unit->protocol == &ptm_protocol
							? PTM_ERET
							: (unsigned int)ETMV3_EXCEPTION_EXIT));
	if (etmv4_is_speculation(kind) && kind != ETMV4_MISPREDICT)
		return fields.atoms - (int64_t)(uint32_t)packet->cancel_elements;
	return fields.atoms - (kind == ETMV4_EXCEPT_RTN);
}

static ocsd_trace_protocol_t library_protocol(const struct etm_unit *unit)
{
	if (etm_is_v4_or_later(unit->protocol))
		return OCSD_PROTOCOL_ETMV4I;
	return unit->protocol == &ptm_protocol ? OCSD_PROTOCOL_PTM : OCSD_PROTOCOL_ETMV3;
}

/* The library writes "NAME : description; fields", and only the fields add anything. */
static void write_text(const struct etm_unit *unit, const void *parsed, struct text *text)
{
	char line[512];

	if (ocsd_pkt_str(library_protocol(unit), parsed, line, sizeof(line)) != OCSD_OK)
		return;

	const char *fields = strchrnul(line, ';');

	fields += strspn(fields, "; ");

	size_t length = strlen(fields);

	while (length && strchr("; ", fields[length - 1]))
		length--;
	text_append_bytes(text, fields, length);
}

struct etm_parser *opencsd_parser_create(const struct etm_unit *unit, struct etm_packet_sink *sink)
{
	struct opencsd_parser *parser = alloc_one(struct opencsd_parser);

	parser->base = (struct etm_parser){ feed, reset, destroy, read_fields, write_text };
	parser->unit = unit;
	parser->sink = sink;
	parser->tree = tree_create(unit, OCSD_CREATE_FLG_PACKET_PROC, connect_parser, parser);
	if (parser->tree)
		return &parser->base;
	free(parser);
	return NULL;
}

/* ---- The range decoder. Its handle is that of a tree. */

static uint32_t on_read(const void *context, ocsd_vaddr_t address,
			UNUSED ocsd_mem_space_acc_t space, uint32_t size, uint8_t *bytes)
{
	struct range_sink *sink = (struct range_sink *)context;

	return size >= OPCODE_SIZE ? (uint32_t)sink->read(sink, address, bytes, size) : 0;
}

static enum waypoint waypoint_of(ocsd_instr_type type)
{
	if (type == OCSD_INSTR_BR)
		return WAYPOINT_DIRECT;
	if (type == OCSD_INSTR_BR_INDIRECT)
		return WAYPOINT_INDIRECT;
	return type == OCSD_INSTR_OTHER ? WAYPOINT_NONE : WAYPOINT_OTHER;
}

static enum arm_isa isa_of(ocsd_isa isa)
{
	if (isa == ocsd_isa_aarch64)
		return ISA_A64;
	return isa == ocsd_isa_arm ? ISA_A32 : ISA_T32;
}

static struct etm_range range_of(const ocsd_generic_trace_elem *element)
{
	ocsd_instr_subtype subtype = element->last_i_subtype;

	return (struct etm_range){
		.start = element->st_addr,
		.end = element->en_addr,
		.instructions = element->num_instr_range,
		.last_size = element->last_instr_sz,
		.isa = isa_of(element->isa),
		.waypoint = waypoint_of(element->last_i_type),
		.taken = element->last_instr_exec,
		.conditional = element->last_instr_cond,
		.is_call = subtype == OCSD_S_INSTR_BR_LINK,
		.is_return =
			subtype == OCSD_S_INSTR_V8_RET || subtype == OCSD_S_INSTR_V7_IMPLIED_RET,
		.is_exception_return = subtype == OCSD_S_INSTR_V8_ERET,
	};
}

static ocsd_datapath_resp_t on_element(const void *context, UNUSED ocsd_trc_index_t index,
				       UNUSED uint8_t channel,
				       const ocsd_generic_trace_elem *element)
{
	struct range_sink *sink = (struct range_sink *)context;
	ocsd_gen_trc_elem_t type = element->elem_type;

	if (type == OCSD_GEN_TRC_ELEM_INSTR_RANGE) {
		struct etm_range range = range_of(element);

		sink->range(sink, &range);
	} else if (type == OCSD_GEN_TRC_ELEM_ADDR_NACC) {
		sink->unreadable(sink, element->st_addr);
	} else if (type == OCSD_GEN_TRC_ELEM_EXCEPTION && sink->exception) {
		sink->exception(sink, element->excep_ret_addr ? &element->en_addr : NULL);
	} else if (type == OCSD_GEN_TRC_ELEM_TRACE_ON && sink->trace_on) {
		sink->trace_on(sink);
	} else if (type == OCSD_GEN_TRC_ELEM_TIMESTAMP && sink->timestamp) {
		sink->timestamp(sink, element->timestamp);
	}
	return OCSD_RESP_CONT;
}

/* At the last addresses, the bounds check of the library's cache wraps, and it reads out of bounds.
 */
static ocsd_err_t connect_code(dcd_tree_handle_t tree, struct range_sink *sink)
{
	return ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX - OPCODE_SIZE, OCSD_MEM_SPACE_ANY,
					    on_read, sink);
}

/* LeakSanitizer's; NULL in any other build. */
void __lsan_disable(void) __attribute__((weak)); // NOLINT
void __lsan_enable(void) __attribute__((weak));	 // NOLINT

/* The library never frees the 32 bytes in which it keeps this callback. */
static ocsd_err_t connect_ranges(dcd_tree_handle_t tree, UNUSED unsigned char channel, void *sink)
{
	if (__lsan_disable)
		__lsan_disable();

	ocsd_err_t error = ocsd_dt_set_gen_elem_outfn(tree, on_element, sink);

	if (__lsan_enable)
		__lsan_enable();
	return error ?: connect_code(tree, sink);
}

struct range_decoder *range_decoder_create(const struct etm_unit *unit, struct range_sink *sink)
{
	return tree_create(unit, OCSD_CREATE_FLG_FULL_DECODER, connect_ranges, sink);
}

void range_decoder_destroy(struct range_decoder *decoder)
{
	tree_destroy(decoder);
}

bool range_decoder_feed(struct range_decoder *decoder, const uint8_t *bytes, size_t size)
{
	return tree_feed(decoder, bytes, size);
}

/* The C API has no other way to empty the library's cache. */
void range_decoder_forget_code(struct range_decoder *decoder, struct range_sink *sink)
{
	ocsd_dt_remove_mem_acc(decoder, 0, OCSD_MEM_SPACE_ANY);
	connect_code(decoder, sink);
}

void range_decoder_reset(struct range_decoder *decoder)
{
	tree_reset(decoder);
}
