/**
 * Reads C declarations, and lays them out as the program's compiler would.
 *
 * <p>Ghidra's own parser cannot be used for this. It drops attributes, takes an unknown name in an
 * array's size for 0, and reports success either way; and its preprocessor opens host files. Here,
 * whatever could affect a layout is either understood or refused with its line.
 */
package ghidraguard.c;
