// Checks the pages that page.sh puts in frames, and replaces the document with the faults that it finds.
"use strict";

const ELEMENTS = new Set(`html head meta title style body nav main header section h1 h2 h3 p div span a b i bdi code
    strong pre dl dt dd table thead tbody tr th td figure figcaption svg g path rect line text`.split(/\s+/));
const ATTRIBUTES = new Set(`lang charset name content id class href title style role aria-label tabindex scope data-file
    viewBox transform d x y x2 y1 y2 dy rx width height`.split(/\s+/));

const faults = [];
let folder, page;

const expect = (holds, what) => holds || faults.push(`${folder}: ${what}`);
const same = (found, wanted, what) => expect(`${found}` === `${wanted}`, `${what}: ${found}, not ${wanted}`);
const all = (selector, within = page) => [...within.querySelectorAll(selector)];
const target = (link) => page.getElementById(link.getAttribute("href").slice(1));
const box = (element) => element.getBoundingClientRect();
const figure = (element) => Number(element.textContent.replaceAll(/,|over /g, ""));
const numberOf = (element) => Number(element.id.split("-")[1]);
const intersect = (a, b) =>
    Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0.1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 0.1;
const anyIntersect = (boxes) => boxes.some((a, i) => boxes.slice(0, i).some((b) => intersect(a, b)));
const buffersOf = (row, verb) =>
    all("td:last-child div", row).filter((list) => list.textContent.startsWith(verb)).flatMap((list) => all("a", list));

function read(name) {
    const request = new XMLHttpRequest();
    request.open("GET", `${folder}/${name}`, false);
    request.overrideMimeType("text/plain");
    request.send();
    return request.responseText;
}

function checkIsInert() {
    for (const element of all("*")) {
        expect(ELEMENTS.has(element.localName), `an element ${element.localName}`);
        for (const name of element.getAttributeNames()) expect(ATTRIBUTES.has(name), `an attribute ${name}`);
    }
    const styles = all("[style]").map((element) => element.getAttribute("style")) + all("style")[0].textContent;
    expect(!/url\(|@import|@font-face/.test(styles), "a style refers to a file");
    same(page.defaultView.performance.getEntriesByType("resource").length, 0, "files fetched");
    expect(!window.ran, "a name ran");
}

function checkLinks() {
    const ids = all("[id]").map((element) => element.id);
    same(new Set(ids).size, ids.length, "distinct ids");
    for (const link of all("a"))
        expect(link.getAttribute("href").startsWith("#") && target(link), `no target for ${link.getAttribute("href")}`);
    for (const row of all(".layers tbody tr")) {
        const link = row.querySelector("a.code"), node = target(row.querySelector("th a"));
        expect(target(link).textContent.includes(` ${link.textContent}(`), `${row.id} links to another function`);
        expect(target(node.querySelector("a")) === target(link), `${node.id} links to another function`);
        expect(target(node.querySelector(".number")) === row, `${node.id} links to another row`);
        const callers = all(".callers a", target(link)).map(target);
        expect(callers.includes(row) || callers.length > 20, `the function of ${row.id} does not link back`);
    }
    for (const place of all(".chart [id]"))
        expect(target(target(place).querySelector(".place a")) === place, `${place.id} is not linked both ways`);
}

function checkCode() {
    const names = all("pre").map((listing) => listing.dataset.file);
    same(names, folder === "device" ? "m.c,m.cl,m.h" : "m.c,m.h", "files");
    for (const listing of all("pre"))
        expect(listing.textContent === read(listing.dataset.file), `${listing.dataset.file} is not what compile wrote`);
}

function checkCosts(facts) {
    const rows = all("#layers tbody tr");
    same(rows.map((row) => row.querySelector(".code").textContent.replace(/_kernel$/, "")),
        facts.layers.map((layer) => layer.function), "layers");
    same(rows.map((row) => figure(row.cells[2])), facts.layers.map((layer) => layer.multiply_adds), "multiply-adds");
}

function checkGraphs() {
    for (const graph of all(".graph")) {
        const frames = all("g > a:first-child > rect", graph);
        expect(!anyIntersect(frames.map(box)), "boxes of a graph overlap");
        for (const frame of frames) {
            expect(box(frame).left >= box(graph).left && box(frame).right <= box(graph).right, "a box is cut off");
            for (const text of all("text", frame.parentNode))
                expect(box(text).right <= box(frame).right + 1, `${text.textContent} leaves its box`);
        }
    }
    const writers = new Map();
    for (const row of all(".layers tbody tr")) {
        const node = box(page.getElementById(`node-${numberOf(row)}`));
        for (const buffer of buffersOf(row, "Reads").map(target))
            expect(!writers.has(buffer) || writers.get(buffer).bottom < node.top, `${row.id} is above what it reads`);
        for (const buffer of buffersOf(row, "Writes").map(target)) writers.set(buffer, node);
    }
}

// The rectangles as they are drawn, in bytes and in layers, against the header and the comments of m_run.
function checkWorkspace(facts) {
    const macro = (name) => Number(read("m.h").match(`#define M_${name} (\\d+)`)?.[1]);
    same(macro("WORKSPACE_BYTES"), facts.workspace_bytes, "the workspace");
    const run = page.getElementById("c-m_run").textContent;
    const planned = [...run.matchAll(/bytes (\d+) up to (\d+)/g)].map((match) => `${match[1]}-${match[2]}`);
    for (const side of ["INPUT_0", "OUTPUT_0"].filter((side) => macro(`${side}_OFFSET`) >= 0))
        planned.push(`${macro(`${side}_OFFSET`)}-${macro(`${side}_OFFSET`) + macro(`${side}_ELEMENTS`)}`);

    const chart = page.querySelector("#memory .chart"), whole = box(chart), rectangles = all("rect", chart);
    const offset = (y) => Math.round((whole.bottom - y) / whole.height * facts.workspace_bytes);
    const layer = (x) => Math.round((x - whole.left) / whole.width * facts.layers.length);
    const places = (drawn) => drawn.map(box).map(({ top, bottom }) => `${offset(bottom)}-${offset(top)}`);
    const drawn = places(rectangles);
    for (const place of planned) expect(drawn.includes(place), `the bytes ${place} are not drawn`);
    // A view of an input has no comment.
    for (const place of places(all("a:not(.view) > rect", chart)))
        expect(planned.includes(place), `the bytes ${place} are not in the plan`);
    for (const rectangle of rectangles) {
        const place = rectangle.parentNode, users = all("td:last-child a", target(place)).map(figure);
        const first = layer(box(rectangle).left) + 1, last = layer(box(rectangle).right);
        // A tensor also lives while its views are read.
        if (folder === "strips") expect(users.every((user) => first <= user && user <= last), `${place.id} is short`);
        else same([first, last], [users[0], users.at(-1)], `the lifetime of ${place.id}`);
    }
    same(anyIntersect(rectangles.map(box)), folder === "strips", "buffers overlap");
}

function checkNarrow(frame) {
    frame.width = 360;
    expect(page.documentElement.scrollWidth <= page.documentElement.clientWidth, "a narrow page scrolls sideways");
}

const shows = (selector, text) =>
    expect(all(selector).some((element) => element.textContent.includes(text)), `no ${selector} shows ${text}`);
const figures = (row) => all(`#layer-${row} .figure`).map(figure);

const particulars = {
    float(facts) {
        checkWorkspace(facts);
        same(page.querySelector("#summary strong").textContent, "c", "the target");
        same(figures(1), [28 * 28 * 9 * 16, 4 * (9 * 16 + 16), 4 * 28 * 28, 4 * 28 * 28 * 16], "the first layer");
    },
    strips(facts) {
        checkWorkspace(facts);
        expect(all(".chart .view").length > 0, "no strip is a view");
        // Every layer leads to the output, so no label is left without an edge.
        const starts = all(".edge").flatMap((path) => path.getAttribute("d").match(/M\d+ \d+/g));
        for (const label of all(".shape")) {
            const { e: x, f: y } = label.transform.baseVal[0].matrix, { width, height } = label.querySelector("rect");
            const start = `M${x + Math.floor(width.baseVal.value / 2)} ${y + height.baseVal.value}`;
            expect(starts.includes(start), `nothing reads ${label.textContent}`);
        }
    },
    device(facts) {
        shows("#memory figcaption", `device: ${facts.device_bytes.toLocaleString("en")} bytes`);
        same(all(".graph .copy .detail").map((text) => text.textContent), "upload,download", "copies");
        expect(!anyIntersect(all(".chart rect").map(box)), "buffers overlap");
        const launcher = target(page.querySelector("#layer-1 .code"));
        expect(all("a", launcher).some((link) => target(link).textContent.includes("__kernel")), "no link to a kernel");
    },
    hostile() {
        shows("h1", `<b onclick="x">'\\u202e%s.onnx`);
        shows(".interface bdi", `</script></pre></title><img src=x onerror="top.ran=1">`);
        shows(".interface .type", "f32[");
        shows(".buffers bdi", `"'><svg onload=top.ran=1>]]>--><!--&lt;`);
        shows(".buffers bdi", "bell?cut?,long??,back\\u202etxet");
        shows(".nodes", "*/ %s%n ??/ \\");
        shows(".nodes", "WWW\u2026");
        expect(!/[\0-\t\v-\x1f\u202e\ufffd]/.test(page.documentElement.textContent), "a character that does not show");
        same(all("b, i").filter((element) => !element.closest("pre")).length, 0, "elements from names");
    },
    branches(facts) {
        checkWorkspace(facts);
        const tops = all(".graph .layer").map((node) => box(node).top);
        expect(new Set(tops).size < tops.length, "no branches lie side by side");
    },
    sized() {
        shows(".sizes", "n = 1");
        shows(".shape", "f32[n, 5]");
        same(figures(1), [8 * 5, 0, 4 * (8 + 8 * 5), 4 * 5], "the first layer");
    },
    bounded() {
        shows(".sizes", "n = 7");
        same(figures(2), [7 * 5 * 3, 0, 4 * (7 * 5 + 5 * 3), 4 * 7 * 3], "the second layer");
    },
    uncounted() {
        shows("#layer-1 .figure", "over 0");
        shows("#summary dd", "over 0");
    },
    looped() {
        const inner = target(page.querySelector("#layers .about a"));
        same(all(".layers tbody tr", inner).map((row) => figure(row.cells[2])), [64, 64], "the body");
        same(figures(1)[0], 3 * 2 * 64, "the loop");
    },
    kernel() {
        shows("#memory p", "No buffer");
    },
    long(facts) {
        checkWorkspace(facts);
        same(all(".repeat a").map((link) => target(link).id), "node-1", "the source of the long edge");
    },
    state() {
        same(all(".graph .state .detail").map((text) => text.textContent), "state,next state", "the state");
        shows(".graph .state text", "total");
    },
    empty() {
        shows("#memory p", "No buffer");
    },
};

window.onload = () => {
    const frames = all("iframe", document);
    for (const frame of frames) {
        folder = frame.id;
        page = frame.contentDocument;
        for (const check of [checkIsInert, checkLinks, checkCode, checkCosts, checkGraphs, particulars[folder]]) {
            try {
                check(JSON.parse(read("facts.json")));
            } catch (error) {
                expect(false, error.stack);
            }
        }
        checkNarrow(frame);
    }
    document.body.textContent = `\n${faults.join("\n")}\n${frames.length} pages checked, ${faults.length} faults\n`;
};
