// Colours and drawing.

const ROW_HEIGHT = 19;
// Hue and saturation.
const PALETTE = { program: [22, 88], library: [43, 80], inlined: [178, 42], jit: [112, 40], kernel: [212, 62],
                  unnamed: [36, 20], process: [230, 8], marker: [230, 6], match: [282, 80] };
const GROWTH_HUE = 6, DECLINE_HUE = 214;

function familyOf(frame) {
  return frame.kind !== "code" ? frame.kind : /\.so(\.|$)|^\[/.test(frame.library) ? "library" : "program";
}

// Between -1 and 1, and the same for a name wherever it appears.
function variationOf(frame) {
  if (frame.variation === undefined) {
    let hash = 0;
    for (let i = 0; i < frame.name.length; i++) hash = Math.imul(hash ^ frame.name.charCodeAt(i), 0x5bd1e995) >>> 3;
    frame.variation = hash % 201 / 100 - 1;
  }
  return frame.variation;
}

function familyColour(family, variation, isDark) {
  const [hue, saturation] = PALETTE[family];
  const lightness = (isDark ? 35 : saturation < 25 ? 83 : 72) + variation * 3;
  return `hsl(${hue + variation * 7}, ${saturation * (isDark ? 0.72 : 1)}%, ${lightness}%)`;
}

function changeColour(change, isDark) {
  const strength = Math.min(1, Math.abs(change) * 1.5);
  const lightness = isDark ? 26 + 16 * strength : 89 - 22 * strength;
  return `hsl(${change > 0 ? GROWTH_HUE : DECLINE_HUE}, ${Math.sqrt(strength) * (isDark ? 62 : 85)}%, ${lightness}%)`;
}

// Markers are not code, and are told from it by texture as well as by colour.
function hatching(context, isDark) {
  const tile = Object.assign(document.createElement("canvas"), { width: 8, height: 8 }), pen = tile.getContext("2d");
  pen.strokeStyle = isDark ? "#ffffff30" : "#00000028";
  pen.lineWidth = 2;
  for (const x of [-8, 0, 8]) {
    pen.moveTo(x - 1, 9);
    pen.lineTo(x + 9, -1);
  }
  pen.stroke();
  return context.createPattern(tile, "repeat");
}

function fitText(context, text, width) {
  text = text.slice(0, width / 3);
  const full = context.measureText(text).width;
  if (full <= width) return text;
  let length = Math.floor(text.length * width / full);
  while (length > 1 && context.measureText(text.slice(0, length) + "…").width > width) length--;
  return length > 1 ? text.slice(0, length) + "…" : "";
}

function paint(canvas, rows, { topOf, colourOf, isDark, hovered }) {
  const context = canvas.getContext("2d"), ratio = devicePixelRatio, height = canvas.clientHeight;
  canvas.width = Math.round(canvas.clientWidth * ratio);
  canvas.height = Math.round(height * ratio);
  context.scale(ratio, ratio);
  context.font = "12px system-ui, sans-serif";
  context.textBaseline = "middle";
  const ink = isDark ? "#f6f3ee" : "#231c14", stripes = hatching(context, isDark);
  const snap = position => Math.round(position * ratio) / ratio;
  rows.forEach((row, depth) => {
    const y = snap(topOf(depth));
    if (y < -ROW_HEIGHT || y > height) return;
    for (const { box, x, width, isContext } of row) {
      const shape = [snap(x), y, Math.max(snap(x + width) - snap(x) - (width > 3), 1 / ratio), ROW_HEIGHT - 1];
      context.globalAlpha = isContext ? 0.5 : 1;
      for (const fill of box.frame.kind === "marker" ? [colourOf(box), stripes] : [colourOf(box)]) {
        context.fillStyle = fill;
        context.fillRect(...shape);
      }
      context.fillStyle = context.strokeStyle = ink;
      if (width > 26) context.fillText(fitText(context, box.frame.name, width - 9), snap(x) + 4, y + ROW_HEIGHT / 2);
      if (box === hovered) context.strokeRect(shape[0] + 0.5, y + 0.5, shape[2] - 1, shape[3] - 1);
    }
  });
}

function swatch(colour, isHatched, isDark) {
  const canvas = Object.assign(document.createElement("canvas"), { width: 11, height: 11 });
  const context = canvas.getContext("2d");
  for (const fill of isHatched ? [colour, hatching(context, isDark)] : [colour]) {
    context.fillStyle = fill;
    context.fillRect(0, 0, 11, 11);
  }
  return canvas;
}
