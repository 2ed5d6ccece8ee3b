import { defineConfig } from 'vitest/config';

// Apart from `npm test`, which has no network: the build installs npm and Debian packages.
export default defineConfig({
  test: { include: ['test/image/*.test.ts'], testTimeout: 120_000, hookTimeout: 1_200_000 },
});
