import { hash } from 'node:crypto';

export type Random = ReturnType<typeof seeded>;

export function seeded(seed: string) {
  let drawn = 0;
  const fraction = () => hash('sha1', `${seed} ${drawn++}`, 'buffer').readUInt32BE() / 2 ** 32;
  const between = (least: number, most: number) => least + Math.floor(fraction() * (most - least + 1));
  return {
    between,
    chance: (share: number) => fraction() < share,
    pick: <Item>(items: readonly Item[]) => items[between(0, items.length - 1)],
    shuffled: <Item>(items: readonly Item[]) =>
      items
        .map((item) => ({ item, rank: fraction() }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ item }) => item),
  };
}
