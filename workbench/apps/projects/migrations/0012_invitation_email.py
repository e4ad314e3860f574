from django.db import migrations

import workbench.infra.fields


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0011_renames"),
    ]

    operations = [
        migrations.AddField(
            model_name="invitation",
            name="email",
            field=workbench.infra.fields.AnyText(
                blank=True, default="", help_text="Offered to a newcomer as their address."
            ),
        ),
    ]
