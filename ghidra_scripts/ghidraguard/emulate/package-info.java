/**
 * An interpreter of p-code that knows which bits nothing has set. {@link ghidraguard.emulate.Run}
 * stops where one of them matters, and {@link ghidraguard.emulate.Explorer} tries both ways.
 */
package ghidraguard.emulate;
