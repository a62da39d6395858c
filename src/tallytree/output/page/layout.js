// Places the nodes of a graph in a box of the given size: links pull, and all nodes push apart.
// It starts from a spiral, so the same graph always looks the same.
function placeNodes(count, links, width, height) {
  const STEPS = 400;
  const gap = 0.42 * Math.sqrt((width * height) / Math.max(count, 12));
  const nodes = Array.from({ length: count }, (_, i) => {
    const radius = 0.45 * Math.sqrt((i + 0.5) / count);
    return { x: width * radius * Math.cos(2.4 * i), y: height * radius * Math.sin(2.4 * i) };
  });
  const push = (a, b, force) => {
    const distance = Math.hypot(a.x - b.x, a.y - b.y) || 0.01;
    const share = force(distance) / distance;
    const dx = (a.x - b.x) * share, dy = (a.y - b.y) * share;
    a.dx += dx; a.dy += dy; b.dx -= dx; b.dy -= dy;
  };
  for (let step = 0; step < STEPS; step++) {
    for (const node of nodes) {
      node.dx = (-0.25 * node.x * height) / width;
      node.dy = (-0.25 * node.y * width) / height;
    }
    nodes.forEach((a, i) => {
      for (let j = 0; j < i; j++) push(a, nodes[j], (d) => (2 * gap ** 3) / d ** 2);
    });
    for (const [from, to] of links) push(nodes[from], nodes[to], (d) => -0.6 * d);
    const reach = gap * (1 - step / STEPS) ** 2;
    for (const node of nodes) {
      const share = Math.min(1, reach / (Math.hypot(node.dx, node.dy) || 1));
      node.x += node.dx * share;
      node.y += node.dy * share;
    }
  }
  return nodes;
}
