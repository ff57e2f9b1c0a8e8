// The objects of the settings, for the type checker. docs/openapi.yaml explains each field.

/**
 * @typedef {Record<string, any>} Keys as in the configuration file
 * @typedef {{name: string, source: string, keys: Keys, problem?: string, version?: string}} Entry
 * @typedef {{name: string, title: string, required: string[], optional: string[]}} Service
 * @typedef {Keys & {locked: string[], version: string}} Privacy
 * @typedef {{name: string, role: string, cameras?: string[], set: string, version: string}} User
 * @typedef {{name: string, url: string, clip_url?: string, codec: string, width: number, height: number}} FoundCamera
 * @typedef {{address: string, name: string, model: string, problem?: string, cameras: FoundCamera[]}} Device
 * @typedef {{
 *   cameras: Entry[], destinations: Entry[], privacy: Privacy, camera_defaults: Keys, services: Service[],
 *   kinds: string[], keep_days: number,
 * }} Settings
 * @typedef {{
 *   element: HTMLElement, unsaved?: () => boolean, follow?: (latest: any) => void, redraw?: () => void,
 * }} Pane what a tab shows. Only a form has unsaved. follow is given the tab's data when it is loaded again, and redraw
 *   follows the daemon
 * @typedef {{
 *   title: string, load: () => Promise<any>, show: (data: any, parameters: Record<string, string>) => Pane,
 * }} Tab
 */

export {};
