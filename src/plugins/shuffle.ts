/** In place, with every order equally likely. */
export function shuffle<Item>(items: Item[]): Item[] {
  for (let last = items.length - 1; last > 0; last--) swap(items, last, Math.floor(Math.random() * (last + 1)));
  return items;
}

export function swap<Item>(items: Item[], a: number, b: number): void {
  const held = items[a] as Item;
  items[a] = items[b] as Item;
  items[b] = held;
}
