//! Roles: a prompt, a tier and a permission.
