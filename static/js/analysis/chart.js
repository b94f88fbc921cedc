// A chart on a canvas, drawn by Chart.js. The server has worded every value; only the axis is worded here.

let loading;
function library(address) {
  loading ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: address, onload: () => resolve(window.Chart) });
    script.onerror = () => {
      loading = undefined;
      reject(new Error("The chart could not be loaded."));
    };
    document.head.append(script);
  });
  return loading;
}

function axisText(value, { around: [before, after], decimal }) {
  const short = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 6 }).format(Math.abs(value));
  return `${value < 0 ? "-" : ""}${before}${short.replace(".", decimal)}${after}`;
}

const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function settings(canvas, kind, data) {
  const style = getComputedStyle(canvas);
  const [colours, muted, line, ground] = ["--series", "--text-muted", "--line", "--bg-raised"].map((name) => style.getPropertyValue(name));
  const palette = colours.split(",").map((colour) => colour.trim());
  const [isRound, isLine, isAlone] = [kind === "shares", kind === "lines", data.series.length === 1];
  const lies = kind === "bars" && !data.upright;
  const font = { family: style.fontFamily, size: 12 };
  const pointAt = ({ datasetIndex, index, dataIndex }) => data.series[datasetIndex].points[index ?? dataIndex];
  const hrefAt = (event, chart) => chart.getElementsAtEventForMode(event, "nearest", { intersect: true }).map(pointAt)[0]?.href;
  const isUnfinished = (index) => data.unfinished && index === data.labels.length - 1;
  const labels = {
    grid: { display: false },
    border: { color: line },
    ticks: { color: muted, font, maxRotation: 0, autoSkip: !lies, autoSkipPadding: 12, callback: (n) => shortened(data.labels[n], canvas.clientWidth < 400 ? 16 : 28) },
  };
  const values = {
    beginAtZero: true,
    grid: { color: line },
    border: { display: false },
    ticks: { color: muted, font, maxRotation: 0, maxTicksLimit: 6, precision: data.whole ? 0 : undefined, callback: (value) => axisText(value, data) },
  };
  return {
    type: { bars: "bar", lines: "line", shares: "doughnut" }[kind],
    data: {
      labels: isRound ? data.labels.map((label) => shortened(label, 24)) : data.labels,
      datasets: data.series.map(({ name, points }, n) => ({
        label: shortened(name, 40),
        data: points.map((point) => point?.value ?? null),
        backgroundColor: isRound ? palette : isLine ? palette[n] : points.map((_point, index) => palette[n] + (isUnfinished(index) ? "80" : "")),
        borderColor: isRound ? ground : palette[n],
        borderWidth: kind === "bars" ? 0 : 2,
        borderRadius: isRound ? 0 : 3,
        maxBarThickness: 36,
        fill: isLine && isAlone && { target: "origin", above: `${palette[n]}22`, below: `${palette[n]}22` },
        segment: { borderDash: ({ p1DataIndex }) => (isUnfinished(p1DataIndex) ? [3, 4] : undefined) },
        spanGaps: true,
        pointBackgroundColor: palette[n],
        pointRadius: points.length > 40 ? 0 : 2.5,
        pointHitRadius: 8,
      })),
    },
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: lies ? "y" : "x",
      interaction: isRound ? {} : { mode: "index", axis: lies ? "y" : "x", intersect: false },
      scales: isRound ? {} : lies ? { x: values, y: labels } : { x: labels, y: values },
      onHover: (event, _active, chart) => (canvas.style.cursor = hrefAt(event, chart) ? "pointer" : ""),
      // A tap shows the values, since a finger cannot hover. The table has the same links.
      onClick: (event, _active, chart) => event.native.pointerType !== "touch" && hrefAt(event, chart) && location.assign(hrefAt(event, chart)),
      plugins: {
        legend: { display: isRound || !isAlone, position: isRound ? "right" : "bottom", labels: { color: muted, font, boxWidth: 10, boxHeight: 10 } },
        tooltip: {
          callbacks: {
            title: ([item]) => (item ? data.labels[item.dataIndex] + (isUnfinished(item.dataIndex) ? " so far" : "") : ""),
            label: (item) => (pointAt(item) ? `${data.series[item.datasetIndex].name}: ${pointAt(item).text}` : null),
          },
        },
      },
    },
  };
}

/** Replaces whatever chart the canvas has. */
export async function drawChart(address, canvas, kind, data) {
  // Before the wait, so that a chat which scrolls to its end knows where that is.
  const lyingBars = kind === "bars" && !data.upright ? data.labels.length * (12 + 9 * data.series.length) : 0;
  canvas.parentElement.style.minHeight = `${lyingBars + 60}px`;
  const Chart = await library(address);
  Chart.getChart(canvas)?.destroy();
  return new Chart(canvas, settings(canvas, kind, data));
}
