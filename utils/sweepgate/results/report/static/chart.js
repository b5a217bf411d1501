// Draws series with plotly.js. Each is a line through its Pareto front, with its other points faint.
"use strict";

const COLOURS = [
  "#2f74d0", "#e8762c", "#22a06b", "#d63e52", "#8a5fd3", "#17a5b8",
  "#c9990e", "#d75fae", "#8b6446", "#7a9a1e", "#6b7a90", "#4c4fbd",
];
const SYMBOLS = ["circle", "square", "diamond", "triangle-up", "cross", "triangle-down", "pentagon", "x"];
const DASHES = ["solid", "dash", "dashdot", "longdash"];
const AXIS_TITLES = { total: "Throughput per GPU (tok/s)", output: "Output throughput per GPU (tok/s)" };

const colourOf = (series) => COLOURS[series.colour % COLOURS.length];
const themed = (name) => getComputedStyle(document.body).getPropertyValue(name);
const figure = (value) =>
  value?.toLocaleString("en", value < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 }) ?? "n/a";

// plotly.js reads tags in every label.
const plain = (text) => text.replace(/&/g, "&amp;").replace(/</g, "&lt;").replace(/>/g, "&gt;");

function hoverText(series, point, metric) {
  const lines = [
    `${point.setup}, concurrency ${point.conc}`,
    `${figure(point[metric])} tok/s/GPU at ${figure(point.interactivity)} tok/s/user`,
  ];
  return [`<b>${plain(series.name)}</b>`, ...lines.map(plain)].join("<br>");
}

// Series of one hardware share a colour; `variant` tells them apart.
function tracesOf(series, variant, metric) {
  const color = colourOf(series);
  const symbol = series.unofficial ? "star" : SYMBOLS[variant % SYMBOLS.length];
  const dash = series.unofficial ? "dot" : DASHES[variant % DASHES.length];
  const front = series.fronts[metric].map((index) => series.points[index]);
  const beaten = series.points.filter((point) => !front.includes(point));
  const trace = (points, style) => ({
    name: plain(series.name),
    legendgroup: plain(series.name),
    x: points.map((point) => point.interactivity),
    y: points.map((point) => point[metric]),
    customdata: points.map((point) => point.id),
    text: points.map((point) => hoverText(series, point, metric)),
    hoverinfo: "text",
    cliponaxis: false,
    ...style,
  });
  const size = series.unofficial ? 12 : 7;
  return [
    trace(beaten, { mode: "markers", showlegend: false, marker: { color, symbol, size, opacity: 0.3 } }),
    trace(front, { mode: "lines+markers", line: { color, dash, width: 2 }, marker: { color, symbol, size } }),
  ];
}

function layoutOf({ metric, scale, floor, view }) {
  const axis = (text) => ({
    title: { text, standoff: 10 },
    type: scale,
    rangemode: "tozero",
    automargin: true,
    zeroline: false,
    tickformat: ",~r",
    dtick: scale === "log" ? "D2" : undefined, // 1, 2 and 5 in each decade
    ticklabelstandoff: 6,
    gridcolor: themed("--line"),
  });
  const belowTheAxis = { orientation: "h", yref: "container", y: 0, yanchor: "bottom" };
  const line = { color: themed("--muted"), width: 1, dash: "dot" };
  return {
    uirevision: view, // keeps the zoom and hidden series until a filter changes
    font: { family: themed("font-family"), color: themed("--muted"), size: 12 },
    paper_bgcolor: themed("--card"),
    plot_bgcolor: themed("--card"),
    margin: { t: 24, r: 8, b: 8, l: 8 },
    xaxis: axis("Interactivity (tok/s per user, median)"),
    yaxis: axis(AXIS_TITLES[metric]),
    showlegend: true,
    legend: { ...belowTheAxis, tracegroupgap: 0, font: { color: themed("--text") } },
    hovermode: "closest",
    shapes: floor ? [{ type: "line", x0: floor, x1: floor, yref: "paper", y0: 0, y1: 1, line }] : [],
  };
}

function drawChart(element, shown, options) {
  const traces = shown.flatMap((series) => {
    const siblings = shown.filter((other) => other.colour === series.colour && !other.unofficial);
    return tracesOf(series, siblings.indexOf(series), options.metric);
  });
  const buttons = [["toImage", "zoom2d", "pan2d", "resetScale2d"]];
  Plotly.react(element, traces, layoutOf(options), { responsive: true, displaylogo: false, modeBarButtons: buttons });
}
