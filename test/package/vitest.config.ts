import { defineConfig } from 'vitest/config';

// Apart from `npm test`, which has no network: installing needs the npm registry.
export default defineConfig({
  test: { include: ['test/package/*.test.ts'], testTimeout: 600_000, hookTimeout: 120_000 },
});
