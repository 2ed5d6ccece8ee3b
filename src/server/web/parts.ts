import type { Hono } from 'hono';
import type { WebEnv } from './context.ts';

/**
 * Routes that are loaded by the first request under `path`. They are registered with their whole path. Unless the part
 * is public, they are reached only with a credential, and by a viewer only with GET and HEAD.
 */
export type Part = { path: string; isPublic?: true; load(): Promise<Hono<WebEnv>> };

/** The first whose `path` fits a request answers it. */
export const PARTS: Part[] = [
  { path: '/sign-in', isPublic: true, load: async () => (await import('./sign-in.ts')).createSignIn() },
  { path: '/sign-in/:step', isPublic: true, load: async () => (await import('./sign-in-oidc.ts')).createOidcRoutes() },
  { path: '/sign-out', isPublic: true, load: async () => (await import('./sign-in.ts')).createSignOut() },
  { path: '/api/v1/sign-in-links', isPublic: true, load: async () => (await import('./sign-in.ts')).createLinkRoute() },

  { path: '/api/*', load: async () => (await import('../api/api.ts')).createApi() },

  // What the pages load. It is public, so it holds nothing from a cluster or the configuration.
  { path: '/assets/*', isPublic: true, load: async () => (await import('../pages/assets.ts')).createAssets() },

  { path: '*', load: async () => (await import('../pages/routes.tsx')).createPages() },
];
