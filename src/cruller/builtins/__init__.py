"""The builtin functions of OpenCL C, for every target: rules over an overload's types, and maths in OpenCL C."""
