// One copy of the code serves both kinds of module, so that instanceof holds between them.
export * from './index.js';
