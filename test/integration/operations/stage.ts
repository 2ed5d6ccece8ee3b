import { vi } from 'vitest';
import { shareControlPlane } from '../../support/stage.ts';

// These tests mostly wait for timers.
vi.setConfig({ maxConcurrency: 8 });

export const setStage = shareControlPlane();
