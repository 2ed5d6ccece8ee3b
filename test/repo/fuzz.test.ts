import { expect, onTestFinished, test } from 'vitest';
import { allCases } from '../../bench/fuzz/cases.ts';
import { SAMPLES } from '../../bench/fuzz/objects.ts';
import { runPipeline } from '../../bench/fuzz/pipeline.ts';
import { removeScratch, scratchFolder } from '../../scripts/rig/scratch.ts';

test("the fuzz run's objects reach the rules of every category that they are meant for", () => {
  const categories = runPipeline('Application', SAMPLES.get('Application')).map(({ category }) => category);
  expect(categories).toEqual(expect.arrayContaining(['comparison', 'sync', 'drift', 'health', 'stale']));
});

test('a small part of the fuzz run, untimed, throws nothing', async () => {
  const folder = scratchFolder('fuzz');
  onTestFinished(() => removeScratch(folder));
  for (const each of allCases({ seed: 1, longest: 600, share: 0.01, folder }))
    await expect(each.prepare()(), `${each.target}, ${each.shape}`).resolves.toBeUndefined();
}, 120_000);
