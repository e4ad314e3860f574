"""Live executions: their list, one's page, and the workbench's History tab."""
