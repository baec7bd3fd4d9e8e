"""Writes the lowered IR as SPIR-V for Vulkan 1.2."""
