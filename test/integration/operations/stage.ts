import { shareControlPlane } from '../../support/stage.ts';

export const setStage = shareControlPlane();
