// Draws the personas, lets the user pick two, and draws the paths that the server sends for them.
(async () => {
  const atlas = document.getElementById("atlas");
  if (!atlas) return;
  const canvas = atlas.querySelector("canvas"), tip = atlas.querySelector(".tip"), pen = canvas.getContext("2d");
  const form = document.getElementById("ends"), colourBy = document.getElementById("colour");
  const { points, labels, types, curvature } = await (await fetch(atlas.dataset.points)).json();
  // Okabe and Ito's colours, which stay apart for colour-blind readers.
  const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"], GREY = "#b6bdc9", INK = "#1d2430";
  const names = labels.map((label, number) => `${number}. ${label ?? "Row " + number}`);
  const picked = (end) => (form.elements[end].value in points ? Number(form.elements[end].value) : null);
  let colours, view, drag;

  const scales = {
    types() {
      const counts = new Map();
      for (const type of types) counts.set(type, (counts.get(type) ?? 0) + 1);
      const shown = [...counts.keys()].sort((a, b) => counts.get(b) - counts.get(a) || a.localeCompare(b)).slice(0, PALETTE.length);
      const legend = shown.map((type, at) => [PALETTE[at], `${type || "no type"} (${counts.get(type)})`]);
      if (counts.size > shown.length) legend.push([GREY, "others"]);
      return [types.map((type) => PALETTE[shown.indexOf(type)] ?? GREY), legend];
    },
    curvature() {
      const known = curvature.filter((value) => value !== null).sort((a, b) => a - b);
      const ramp = ["#e8c32e", "#5ec962", "#21918c", "#3b528b", "#440154"];
      const cuts = [...ramp.keys(), ramp.length].map((at) => known[Math.floor(((known.length - 1) * at) / ramp.length)]);
      const legend = ramp.map((colour, at) => [colour, `${cuts[at].toFixed(2)} to ${cuts[at + 1].toFixed(2)}`]);
      if (known.length < curvature.length) legend.push([GREY, "not measured"]);
      return [curvature.map((value) => (value === null ? GREY : ramp[cuts.slice(1).findIndex((cut) => value <= cut)])), legend];
    },
  };

  function recolour() {
    let legend;
    [colours, legend] = scales[colourBy.value]();
    document.getElementById("legend").replaceChildren(...legend.map(([colour, text]) => {
      const row = document.createElement("li");
      row.append(document.createElement("i"), text);
      row.firstChild.style.background = colour;
      return row;
    }));
  }

  function showAll() {
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]).sort((a, b) => a - b));
    const scale = Math.min((canvas.clientWidth - 40) / (xs.at(-1) - xs[0]), (canvas.clientHeight - 40) / (ys.at(-1) - ys[0]));
    view = { x: (xs[0] + xs.at(-1)) / 2, y: (ys[0] + ys.at(-1)) / 2, scale };
  }

  const place = ([x, y]) => [canvas.clientWidth / 2 + (x - view.x) * view.scale, canvas.clientHeight / 2 - (y - view.y) * view.scale];

  function dot(point, radius, colour) {
    pen.beginPath();
    pen.arc(...place(point), radius, 0, 2 * Math.PI);
    pen.fillStyle = colour;
    pen.fill();
  }

  function draw() {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const radius = Math.max(1.5, Math.min(5, 70 / Math.sqrt(points.length)));
    pen.globalAlpha = 0.8;
    points.forEach((point, number) => dot(point, radius, colours[number]));
    pen.globalAlpha = 1;
    const path = JSON.parse(document.getElementById("path-data")?.textContent ?? "null");
    if (path) {
      for (const [line, colour, dashes] of [[path.lines.linear, "#566070", [7, 5]], [path.lines.geodesic, INK, []]]) {
        Object.assign(pen, { strokeStyle: colour, lineWidth: 2.5 }).setLineDash(dashes);
        pen.beginPath();
        for (const point of line) pen.lineTo(...place(point));
        pen.stroke();
      }
      for (const number of path.personas) {
        dot(points[number], 7, INK);
        dot(points[number], 4.5, colours[number]);
      }
    }
    Object.assign(pen, { font: "bold 13px sans-serif", textAlign: "center", textBaseline: "middle" });
    for (const [letter, number] of [["A", picked("start")], ["B", picked("end")]]) {
      if (number === null) continue;
      dot(points[number], 11, INK);
      pen.fillStyle = "#fff";
      pen.fillText(letter, ...place(points[number]));
    }
  }

  function under({ offsetX, offsetY }) {
    let nearest = null, gap = 16;
    points.forEach((point, number) => {
      const [x, y] = place(point), distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < gap) [nearest, gap] = [number, distance];
    });
    return nearest;
  }

  function showEnds() {
    for (const box of form.querySelectorAll("[data-for]")) box.value = names[picked(box.dataset.for)] ?? "";
  }

  function pick(ends) {
    for (const [end, number] of Object.entries(ends)) form.elements[end].value = number;
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
    showEnds();
    htmx.trigger(form, "picked");
  }

  canvas.addEventListener("pointerdown", (event) => (drag = { x: event.offsetX, y: event.offsetY, from: { ...view } }));
  canvas.addEventListener("pointermove", (event) => {
    const [across, down] = drag ? [event.offsetX - drag.x, event.offsetY - drag.y] : [0, 0];
    if (drag && (drag.moved ||= Math.hypot(across, down) > 5)) {
      view = { ...view, x: drag.from.x - across / view.scale, y: drag.from.y + down / view.scale };
      return draw();
    }
    const number = under(event), above = event.offsetY > canvas.clientHeight / 2;
    tip.hidden = number === null;
    tip.textContent = names[number] ?? "";
    Object.assign(tip.style, { top: above ? ".5rem" : "auto", bottom: above ? "auto" : ".5rem" });
  });
  canvas.addEventListener("pointerup", (event) => {
    const number = drag && !drag.moved ? under(event) : null;
    drag = null;
    if (number !== null) pick(picked("start") !== null && picked("end") === null ? { end: number } : { start: number, end: "" });
  });
  canvas.addEventListener("pointerleave", () => ([drag, tip.hidden] = [null, true]));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target }) => {
    const number = names.indexOf(target.value), wanted = target.value.toLowerCase();
    if (number >= 0) return pick({ [target.dataset.for]: number });
    const matches = names.filter((name) => name.toLowerCase().includes(wanted)).slice(0, 30);
    document.getElementById("found").replaceChildren(...matches.map((name) => new Option("", name)));
  });
  atlas.addEventListener("click", ({ target }) => {
    if (!target.dataset.zoom) return;
    if (!(view.scale *= Number(target.dataset.zoom))) showAll();
    draw();
  });
  colourBy.addEventListener("change", () => (recolour(), draw()));
  document.body.addEventListener("htmx:afterSwap", draw);
  recolour();
  showEnds();
  new ResizeObserver(() => (showAll(), draw())).observe(canvas);
})();
