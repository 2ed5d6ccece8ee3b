import { vi } from 'vitest';

// Unit test files share a process. Each gets its own copy of our modules, so that their order cannot matter.
vi.resetModules();
