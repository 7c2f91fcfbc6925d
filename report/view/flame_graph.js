// Draws the flame graph that flame_graph.c wrote into the element around this script.
// Names come from a recording, so they reach the page only as textContent, never as markup.
(graph => {
	"use strict";

	const ROW_HEIGHT = 18;
	const NARROWEST_BOX = 1; // pixels; a zoom shows the narrower frames
	const NARROWEST_LABEL = 24;
	const MOST_BOXES = 30000;

	const kind = graph.dataset.kind;
	const compares = kind === "compared";

	// What the widths can stand for. The first is the default.
	const MEASURES = {
		untimed: { instructions: frame => frame.weights[0] },
		timed: { time: frame => frame.weights[1], instructions: frame => frame.weights[0] },
		compared: {
			"instructions of A and B": frame => frame.weights[0] + frame.weights[1],
			"instructions of A": frame => frame.weights[0],
			"instructions of B": frame => frame.weights[1],
		},
	}[kind];

	// ---- The frames

	// Each comes after its caller, and the first stands for the whole run.
	function readFrames() {
		const linesOf = selector => graph.querySelector(selector).textContent.split("\n");
		const names = linesOf(".names");
		const weights = graph.dataset.totals.split(" ").map(Number);
		const all = [{ name: "all", dso: "", depth: 0, weights, calls: [0, 0], callees: [] }];
		const stack = [all[0]];

		for (const line of linesOf(".frames").filter(Boolean)) {
			const [depth, name, dso, ...counts] = line.split(" ").map(Number);
			const frame = {
				name: names[name], dso: names[dso], depth: depth + 1, caller: stack[depth],
				weights: counts.slice(0, 2), calls: counts.slice(2), callees: [],
			};

			frame.caller.callees.push(frame);
			stack[frame.depth] = frame;
			all.push(frame);
		}
		return all;
	}

	const frames = readFrames();
	const root = frames[0];
	let focus = root; // the frame that has the whole width
	let weightOf = Object.values(MEASURES)[0];
	let matches = []; // the outermost frames that the search found, the widest first

	// ---- Words and colours

	const count = number => number.toLocaleString("en-US");
	const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

	function percent(part, whole) {
		const share = 100 * part / (whole || 1);

		return share > 0 && share < 0.1 ? "<0.1%" : `${share.toFixed(1)}%`;
	}

	function duration(nanoseconds) {
		const [size, unit] = [[1e9, "s"], [1e6, "ms"], [1e3, "us"]]
			.find(([least]) => nanoseconds >= least) ?? [];

		return size ? `${(nanoseconds / size).toFixed(1)} ${unit}` : `${nanoseconds} ns`;
	}

	function change([a, b]) {
		if (a === b)
			return "the same";
		if (!a || !b)
			return `only in ${a ? "A" : "B"}`;
		return `${b > a ? "+" : "-"}${percent(Math.abs(b - a), a)}`;
	}

	function describe(frame) {
		const { weights, calls } = frame;
		const cost = i => plural(weights[i], "instruction") +
			(calls[i] ? ` in ${plural(calls[i], "call")}` : "");
		const share = i => percent(weights[i], root.weights[i]);
		const title = frame.dso ? `${frame.name}  (${frame.dso})` : frame.name;

		if (compares)
			return `${title}\nA: ${cost(0)}   B: ${cost(1)}   ${change(weights)}`;
		return `${title}\n${cost(0)} (${share(0)})` +
			(kind === "timed" ? `   ${duration(weights[1])} (${share(1)})` : "");
	}

	// Red is more in B and blue is less, and the colour deepens with the change.
	function colourOfChange([a, b]) {
		const depth = Math.abs(b - a) / (Math.max(a, b) || 1);

		return `hsl(${b > a ? 6 : 212} ${90 * Math.sqrt(depth)}% ${86 - 18 * depth}%)`;
	}

	const hash = text => [...text].reduce((sum, each) => (sum * 31 + each.codePointAt(0)) % 9973, 7);

	// A function keeps its colour wherever it is called. The kernel's are green, and what is no
	// function, such as [unknown], is grey.
	function colourOfName({ name, dso }) {
		const shade = hash(name);

		if (!dso)
			return "hsl(0 0% 82%)";
		if (/^\[kernel|\.ko\b/.test(dso))
			return `hsl(${95 + shade % 50} 50% ${68 + shade % 11}%)`;
		return `hsl(${12 + shade % 40} 90% ${66 + shade % 13}%)`;
	}

	// ---- The page

	function add(parent, tag, properties = {}) {
		return parent.appendChild(Object.assign(document.createElement(tag), properties));
	}

	graph.querySelector("p").remove();

	const controls = add(graph, "div", { className: "controls" });
	const search = add(controls, "input", {
		type: "search", placeholder: "Search functions", ariaLabel: "Search functions",
		title: "Enter zooms to the next match",
	});
	const reset = add(controls, "button", { textContent: "Reset zoom" });
	const measure = add(add(controls, "label", { className: "key", textContent: "Width: " }), "select");
	const key = add(controls, "span", { className: "key" });
	const matched = add(controls, "span", { className: "matches", role: "status" });
	const about = add(graph, "div", { className: "about" });
	const view = add(graph, "div", { className: "window" });
	const stacks = add(view, "div", { className: "stacks" });

	for (const name of Object.keys(MEASURES))
		add(measure, "option", { textContent: name });
	if (compares)
		for (const [textContent, weights] of Object.entries({
			"only in A": [1, 0], "less in B": [3, 2], "the same": [1, 1],
			"more in B": [2, 3], "only in B": [0, 1],
		}))
			add(key, "b", { textContent }).style.background = colourOfChange(weights);

	// ---- Drawing

	// `left` and `width` are shares of the graph's width.
	function addBox(parent, frame, left, width, pixels) {
		const box = add(parent, "div", { frame });
		const isHidden = callee => weightOf(callee) * width * pixels < NARROWEST_BOX * weightOf(frame);

		if (width * pixels >= NARROWEST_LABEL)
			box.textContent = frame.name;
		box.classList.toggle("caller", frame.depth < focus.depth);
		box.classList.toggle("match", !!frame.isMatch);
		box.classList.toggle("hides-match",
			frame.callees.some(callee => callee.leadsToMatch && isHidden(callee)));
		Object.assign(box.style, {
			left: `${100 * left}%`, width: `${100 * width}%`, top: `${frame.depth * ROW_HEIGHT}px`,
			background: compares ? colourOfChange(frame.weights) : colourOfName(frame),
		});
	}

	// Row by row and with no recursion, since a stack can be deeper than the browser's own.
	function draw() {
		const boxes = document.createDocumentFragment();
		const pixels = stacks.clientWidth;
		const whole = weightOf(focus) || 1;
		const queue = [{ frame: focus, left: 0, width: 1 }];

		for (let frame = focus.caller; frame; frame = frame.caller)
			addBox(boxes, frame, 0, 1, pixels);
		for (const { frame, left, width } of queue) {
			let next = left;

			addBox(boxes, frame, left, width, pixels);
			for (const callee of frame.callees) {
				const share = weightOf(callee) / whole;

				if (share * pixels >= NARROWEST_BOX && queue.length < MOST_BOXES)
					queue.push({ frame: callee, left: next, width: share });
				next += share;
			}
		}
		stacks.style.height = `${(queue.at(-1).frame.depth + 1) * ROW_HEIGHT}px`;
		stacks.replaceChildren(boxes);
		reset.disabled = focus === root;
		describeFocus();
	}

	function describeFocus() {
		about.textContent = describe(focus) +
			(focus === root ? "   Click a frame to zoom. Callees are below their callers." : "");
	}

	function zoom(frame) {
		focus = frame;
		draw();
		view.scrollTop = (frame.depth - 8) * ROW_HEIGHT;
	}

	// A match inside another match is not counted again.
	function find() {
		const wanted = search.value.trim().toLowerCase();

		for (const frame of frames) {
			frame.isMatch = !!wanted && frame !== root && frame.name.toLowerCase().includes(wanted);
			frame.isInMatch = frame.caller?.isMatch || frame.caller?.isInMatch;
			frame.leadsToMatch = frame.isMatch;
		}
		for (const frame of frames.slice(1).reverse())
			frame.caller.leadsToMatch ||= frame.leadsToMatch;
		matches = frames.filter(frame => frame.isMatch && !frame.isInMatch)
			.sort((a, b) => weightOf(b) - weightOf(a));

		const weight = matches.reduce((sum, frame) => sum + weightOf(frame), 0);

		matched.textContent = !wanted ? "" : !matches.length ? "No function matches." :
			`Found in ${plural(matches.length, "stack")}, ` +
			`with ${percent(weight, weightOf(root))} of the ${measure.value}.`;
		stacks.classList.toggle("searching", !!wanted);
		draw();
	}

	function chooseMeasure() {
		weightOf = MEASURES[measure.value];
		for (const frame of frames)
			frame.callees.sort((a, b) => weightOf(b) - weightOf(a));
		find();
	}

	stacks.onclick = ({ target }) => target.frame && zoom(target.frame);
	stacks.onmouseover = ({ target }) => {
		if (target.frame)
			about.textContent = target.title = describe(target.frame);
	};
	stacks.onmouseleave = describeFocus;
	reset.onclick = () => zoom(root);
	measure.onchange = chooseMeasure;
	search.oninput = find;
	search.onkeydown = event => {
		if (event.key === "Enter" && matches.length)
			zoom(matches[(matches.indexOf(focus) + 1) % matches.length]);
	};
	addEventListener("keydown", event => event.key === "Escape" && zoom(root));
	addEventListener("resize", draw);
	chooseMeasure();
})(document.currentScript.parentElement);
