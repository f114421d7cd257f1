// Draws the README's chart from the results. A scenario that was not run has no panel.
const WIDTH = 800;
const PLOT = { left: 210, width: 380 };
const BAR = 15;

// Middle tones, which can be read on a white page and on a black one.
const INK = "#747d88";
const COLORS = { Portolan: "#2f81f7", CoreDNS: "#848d97" };

const whole = (value) => Math.round(value).toLocaleString("en-US");
const escapeXml = (text) => text.replace(/[<>&]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const text = (x, y, words, attributes = "") => `<text x="${x}" y="${y}"${attributes}>${escapeXml(words)}</text>`;

function panelsOf({ throughput, large }) {
  const size = large && `${whole(large.options.largeServices)} Services`;
  const panels = [
    {
      title: "Answers per CPU-second (more is better)",
      field: "perCpuSecond",
      format: (value, row, product) => whole(value) + (product === "Portolan" ? ` (${row.xCoreDNS.toFixed(1)}×)` : ""),
      groups: [
        ["Pod traffic", throughput?.tables.pods],
        [`Pod traffic, ${size}`, large?.tables.pods],
        ["No name repeats", throughput?.tables.unique],
        ["Everything forwarded", throughput?.tables.forward],
      ],
    },
    {
      title: `Peak memory with ${size} (less is better)`,
      field: "peakMiB",
      format: (value) => `${whole(value)} MiB`,
      groups: [
        ["Under full load", large?.tables.footprint],
        ["Through a relist", large?.tables.latencyInRelist],
      ],
    },
  ];
  return panels
    .map((panel) => ({ ...panel, groups: panel.groups.filter(([, rows]) => rows) }))
    .filter((panel) => panel.groups.length > 0);
}

function drawPanel({ title, field, format, groups }, top) {
  const products = Object.keys(COLORS);
  const longest = Math.max(...groups.flatMap(([, rows]) => products.map((product) => rows[product][field])));
  const parts = [text(0, top + 16, title, ' font-size="15" font-weight="600"')];
  let y = top + 32;
  for (const [label, rows] of groups) {
    parts.push(text(PLOT.left - 12, y + BAR + 6, label, ' text-anchor="end"'));
    for (const product of products) {
      const value = rows[product][field];
      const width = Math.max(1, Math.round((PLOT.width * value) / longest));
      const emphasis = product === "Portolan" ? ` fill="${COLORS.Portolan}" font-weight="600"` : "";
      parts.push(
        `<rect x="${PLOT.left}" y="${y}" width="${width}" height="${BAR}" rx="2" fill="${COLORS[product]}"/>`,
        text(PLOT.left + width + 8, y + BAR - 3, `${product} ${format(value, rows[product], product)}`, emphasis),
      );
      y += BAR + 3;
    }
    y += 12;
  }
  return { parts, bottom: y + 6 };
}

function caption({ versions, hardware }) {
  return `One core of ${hardware.cpu}; stock Corefile; CoreDNS ${versions.coredns}; Node ${versions.node}`;
}

export function drawChart(results) {
  const parts = [];
  let y = 0;
  for (const panel of panelsOf(results)) {
    const drawn = drawPanel(panel, y);
    parts.push(...drawn.parts);
    y = drawn.bottom;
  }
  for (const line of new Set([results.throughput, results.large].filter(Boolean).map(caption))) {
    parts.push(text(0, y + 8, line, ' font-size="12"'));
    y += 18;
  }
  const size = `width="${WIDTH}" height="${y}" viewBox="0 0 ${WIDTH} ${y}"`;
  const style = `font-family="system-ui, Helvetica, Arial, sans-serif" font-size="13" fill="${INK}"`;
  return `<svg xmlns="http://www.w3.org/2000/svg" role="img" ${size} ${style}>
  <title>Portolan and CoreDNS, measured in the same run</title>
  ${parts.join("\n  ")}
</svg>
`;
}
