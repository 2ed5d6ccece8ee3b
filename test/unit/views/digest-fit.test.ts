import { expect, test } from 'vitest';
import { fitDigest } from '../../../src/views/digest-fit.ts';
import { sampleDigest, sampleIssue, section } from '../../support/channel-samples.ts';

const digest = sampleDigest({ opened: section(Array.from({ length: 25 }, () => sampleIssue())) });

function fitted(room: number) {
  const tried: number[] = [];
  const render = ({ opened }) => {
    tried.push(opened.issues.length);
    return opened.issues.length;
  };
  return { rows: fitDigest(digest, render, (rows) => rows <= room), tried };
}

test('a digest lists as many rows as fit, and no form of over twice that size is rendered', () => {
  for (let room = 0; room <= 26; room++) {
    const { rows, tried } = fitted(room);
    expect(rows).toBe(Math.min(room, 25));
    expect(Math.max(...tried)).toBeLessThanOrEqual(2 * room + 1);
  }
});

test('a full digest that fits is rendered five times', () => {
  expect(fitted(25).tried).toHaveLength(5);
});
