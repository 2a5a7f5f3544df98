/**
 * C++ classes and virtual calls, found by reading a program and never stored in it.
 *
 * <p>{@link Itanium} and {@link Microsoft} read the run-time type information (RTTI) into a {@link
 * Hierarchy}. A {@link Trace} follows the values of one function, {@link Receivers} tells which
 * vtables an object can have, and {@link VirtualCalls} puts the two together.
 */
package ghidraguard.cpp;
