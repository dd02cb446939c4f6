"use strict";
const data = JSON.parse(document.getElementById("data").textContent);
const deviceMenu = document.getElementById("device");
const channelMenu = document.getElementById("channel");

const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();
const endOf = (alarm) => alarm.end ?? data.span[1];
// Plotly reads a little HTML in its labels, and users' names must stay text.
const asText = (name) => name.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function draw(id, series, height, xaxis, yaxis, shapes = []) {
  const axis = { gridcolor: colour("line"), zeroline: false, automargin: true };
  const layout = {
    height,
    shapes,
    showlegend: true,
    margin: { l: 60, r: 10, t: 30, b: 30 },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    font: { color: colour("faint"), family: "system-ui, sans-serif" },
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
  };
  Plotly.newPlot(id, series, layout, { displaylogo: false, responsive: true, displayModeBar: false });
}

const timeAxis = () => ({ type: "date", title: { text: localZone }, range: data.span.map(wallTime) });

function drawTimeline() {
  const names = [...new Set(data.alarms.map((alarm) => alarm.device))].sort().reverse();
  const series = ["leak", "limit", "drift", "fault"].map((kind, lane) => {
    const alarms = data.alarms.filter((alarm) => alarm.kind === kind);
    const shortest = (data.span[1] - data.span[0]) / 600;
    return {
      type: "bar",
      orientation: "h",
      name: kind,
      y: alarms.map((alarm) => names.indexOf(alarm.device)),
      base: alarms.map((alarm) => wallTime(alarm.start)),
      x: alarms.map((alarm) => Math.max(endOf(alarm) - alarm.start, shortest)),
      offset: [-0.05, -0.17, -0.29, -0.41][lane],
      width: lane ? 0.12 : 0.45,
      marker: { color: colour(kind) },
      hovertemplate: "%{base}",
    };
  });
  const rows = { tickvals: names.map((_, row) => row), ticktext: names.map(asText), showgrid: false };
  if (names.length) draw("timeline", series, 110 + Math.min(28 * names.length, 900), timeAxis(), rows);
}

function valueAxis(channel) {
  const lows = channel.low.filter((value) => value !== null);
  const highs = channel.high.filter((value) => value !== null);
  const least = Math.min(...lows);
  const wide = least > 0 && Math.max(...highs) > 10 * least;
  return { title: { text: asText(channel.name) }, ...(wide && { type: "log", dtick: "D2", minorloglabels: "complete" }) };
}

function drawSignal(channel, alarms) {
  const steps = data.times.map((_, step) => step).filter((step) => channel.low[step] !== null);
  const x = steps.map((step) => wallTime(data.times[step]));
  const line = (name, values, style) => ({
    name, x, y: steps.map((step) => values[step]), mode: "lines", line: style,
  });
  const signal = { color: colour("signal"), width: 1 };
  const series = [
    { ...line("lowest", channel.low, signal), showlegend: false },
    { ...line("readings", channel.high, signal), fill: "tonexty" },
  ];
  if (channel.watched) {
    series.push(line("baseline", channel.baseline, { color: colour("clean"), width: 2 }));
    series.push(line("leak threshold", channel.threshold, { color: colour("leak"), width: 1, dash: "dot" }));
  }
  const shapes = alarms.map((alarm) => ({
    type: "rect", yref: "paper", layer: "below", line: { width: 0 }, opacity: alarm.kind === "leak" ? 0.15 : 0.6,
    x0: wallTime(alarm.start), x1: wallTime(endOf(alarm)), fillcolor: colour(alarm.kind),
    ...{ leak: { y0: 0, y1: 1 }, limit: { y0: 0.98, y1: 1 }, drift: { y0: 0.02, y1: 0.04 }, fault: { y0: 0, y1: 0.02 } }[alarm.kind],
  }));
  draw("signal", series, 400, timeAxis(), valueAxis(channel), shapes);
}

function drawClusters(device, channel, alarms) {
  const heat = device.channels.find((each) => each.role === "temperature" && each !== channel);
  const x = heat ? heat.last : data.times.map((ms) => new Date(ms).getHours() + new Date(ms).getMinutes() / 60);
  const leaks = alarms.filter((alarm) => alarm.kind === "leak");
  const inLeak = data.times.map((ms) => leaks.some((alarm) => alarm.start <= ms && ms <= endOf(alarm)));
  const points = (name, y, tint, size) => ({ name, x, y, mode: "markers", marker: { color: colour(tint), size, opacity: 0.55 } });
  const series = [
    points("no leak alarm", channel.last.map((value, step) => (inLeak[step] ? null : value)), "signal", 6),
    points("in a leak alarm", channel.last.map((value, step) => (inLeak[step] ? value : null)), "leak", 6),
    points("centroid", channel.baseline, "clean", 3),
  ];
  const bands = channel.habits.map(([y0, y1]) => ({
    type: "rect", xref: "paper", layer: "below", x0: 0, x1: 1, y0, y1,
    fillcolor: colour("clean"), opacity: 0.18, line: { width: 1, color: colour("clean") },
  }));
  const title = { text: heat ? asText(heat.name) : "hour of the day" };
  draw("clusters", series, 400, { title }, valueAxis(channel), bands);
}

function showChannel() {
  const device = data.devices[deviceMenu.value];
  const channel = device.channels[channelMenu.value];
  const alarms = data.alarms.filter((alarm) => alarm.device === device.name);
  drawSignal(channel, alarms);
  drawClusters(device, channel, alarms);
}

function showDevice() {
  const device = data.devices[deviceMenu.value];
  const label = (each) => `${each.name} (${each.role === "unwatched" ? "not watched" : each.role.replace("_", " ")})`;
  channelMenu.replaceChildren(...device.channels.map((each, index) => new Option(label(each), index)));
  const alarmed = data.alarms.find((alarm) => alarm.device === device.name && alarm.channel)?.channel;
  channelMenu.value = Math.max(device.channels.findIndex((each) => (alarmed ? each.name === alarmed : each.watched)), 0);
  showChannel();
}

function showAlarm(alarm) {
  deviceMenu.value = chartOf(alarm);
  showDevice();
  const channel = data.devices[deviceMenu.value].channels.findIndex((each) => each.name === alarm.channel);
  if (channel >= 0) channelMenu.value = channel;
  showChannel();
  const step = data.times[1] - data.times[0];
  const margin = Math.max((endOf(alarm) - alarm.start) / 2, 10 * step);
  const range = [Math.max(alarm.start - margin, data.span[0]), Math.min(endOf(alarm) + margin, data.span[1])];
  Plotly.relayout("signal", { "xaxis.range": range.map(wallTime) });
}

const chartOf = (alarm) => data.devices.findIndex((device) => device.name === alarm.device);
for (const link of document.querySelectorAll("a[data-alarm]")) {
  const alarm = data.alarms[link.dataset.alarm];
  if (chartOf(alarm) < 0) link.removeAttribute("href");
  else link.addEventListener("click", () => showAlarm(alarm));
}
deviceMenu.replaceChildren(...data.devices.map((device, index) => new Option(device.name, index)));
deviceMenu.addEventListener("change", showDevice);
channelMenu.addEventListener("change", showChannel);
drawTimeline();
showDevice();
